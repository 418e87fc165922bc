name: two logins at oidc-provider
steps:
  - call: list_notes
    as: anonymous
    expect: unauthorized
  - login: reader
  - login: writer
    scopes: [notes:read, notes:write]
  - call: write_note
    args: {text: hello}
    expect: ok
    equals: wrote hello
  - call: write_note
    as: reader
    args: {text: hello}
    expect: insufficient-scope
  # The provider ends the grant if the second refresh presents the token that the first one replaced.
  - refresh: reader
  - refresh: reader
  - call: list_notes
    as: reader
    expect: ok
    equals: first note
