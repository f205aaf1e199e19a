# Stand-ins for two real images. `go run ./examples/mkimages examples/tekton-openshift` writes them to images/.

# Like Alpine: no USER, and root is a member of many groups.
localhost/alpine:3.14:
  config:
    Cmd: [/bin/sh]
    Env: [PATH=/usr/bin:/bin]
  programs: [/bin/sh, /bin/chmod, /bin/mkdir, /usr/bin/id]
  files:
    /root/: {mode: 0700}
    /tmp/: {mode: 01777}
    /etc/passwd:
      text: |
        root:x:0:0:root:/root:/bin/sh
    /etc/group:
      text: |
        root:x:0:root
        bin:x:1:root
        daemon:x:2:root
        sys:x:3:root
        adm:x:4:root
        disk:x:6:root
        wheel:x:10:root
        floppy:x:11:root
        dialout:x:20:root
        tape:x:26:root
        video:x:27:root

# A team's tool image, which ends in USER devops.
localhost/cli-tools:14:
  config:
    User: devops
    WorkingDir: /home/devops
    Cmd: [/bin/sh]
    Env: [PATH=/usr/bin:/bin]
  programs: [/bin/sh, /bin/chmod, /bin/mkdir, /usr/bin/id]
  files:
    /home/devops/: {uid: 10000, mode: 0775}
    /tmp/: {mode: 01777}
    /etc/passwd:
      text: |
        root:x:0:0:root:/root:/bin/sh
        devops:x:10000:0::/home/devops:/bin/sh
    /etc/group:
      text: |
        root:x:0:
        sudo:x:1000:devops
