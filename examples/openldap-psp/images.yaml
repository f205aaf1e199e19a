# A stand-in for a Debian image of OpenLDAP. `go run ./examples/mkimages examples/openldap-psp` writes it to images/.
localhost/openldap:2.5:
  config:
    Entrypoint: [/usr/local/bin/start-openldap]
    Env: [PATH=/usr/sbin:/usr/bin:/bin]
    ExposedPorts: {389/tcp: {}}
  programs: [/bin/sh, /bin/mkdir, /bin/chown, /usr/sbin/slapd]
  files:
    /run/: {}
    /var/lib/ldap/: {uid: 100, gid: 101}
    /etc/ldap/slapd.d/: {uid: 100, gid: 101}
    /etc/ldap/slapd.d/cn=config/: {uid: 100, gid: 101, mode: 0750}
    /etc/ldap/slapd.d/cn=config.ldif:
      uid: 100
      gid: 101
      mode: 0600
      text: |
        dn: cn=config
        olcPidFile: /run/slapd/slapd.pid
    /etc/passwd:
      text: |
        root:x:0:0:root:/root:/bin/sh
        openldap:x:100:101::/var/lib/ldap:/bin/false
    /etc/group:
      text: |
        root:x:0:
        openldap:x:101:
    /usr/local/bin/start-openldap:
      mode: 0755
      text: |
        #!/bin/sh
        set -e
        config=/etc/ldap/slapd.d
        mkdir -p /run/slapd
        chown -R openldap:openldap "$config" /var/lib/ldap /run/slapd
        exec slapd -d stats -F "$config" -h ldap:/// -u openldap -g openldap
