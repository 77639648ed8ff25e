"""Single sign-on, through OpenID Connect and GitHub. Only `protocol` needs the sso extra."""
