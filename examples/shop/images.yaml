# A test image of a web server. `go run ./examples/mkimages examples/shop` writes it to images/.
localhost/web:1.4:
  config:
    User: "1001"
    Entrypoint: [/usr/local/bin/start-web]
    Env: [PATH=/usr/local/bin:/usr/bin:/bin]
  programs: [/bin/sh, /bin/mkdir, /usr/local/bin/web]
  files:
    /var/cache/web/: {uid: 1001}
    /usr/local/bin/start-web:
      mode: 0755
      text: |
        #!/bin/sh
        set -e
        mkdir -p /var/cache/web/pages
        exec web
