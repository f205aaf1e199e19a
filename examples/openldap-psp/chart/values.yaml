image: localhost/openldap:2.5

# The container's security context.
securityContext: {}
