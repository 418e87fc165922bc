# Does a change by the owner take effect on the next call?
# To run this file yourself, start the server that it expects:
#   mcpwalk demo serve --listen 127.0.0.1:8765 --auto-approve --no-projects
#   mcpwalk run revocation.yaml --authorize follow
name: Access after the owner's changes
url: http://127.0.0.1:8765/mcp

steps:
  - login: reader
    scopes: [notes:read]

  - name: list, with no project yet
    call: list_notes
    expect: ok
    equals: '[]'

  - http: POST /owner/projects/A
  # A server that keeps the projects in the token learns of A only now.
  - refresh: reader

  - name: list, after adding project A
    call: list_notes
    expect: ok
    equals: '["note-a1"]'

  - name: read a note in A
    call: read_note
    args: {id: note-a1}
    expect: ok
    contains: Q3 launch checklist

  - name: read a note in B, never added
    call: read_note
    args: {id: note-b1}
    expect: is-error
    contains: not_in_project

  - name: write with a read-only token
    call: edit_note
    args: &edit
      id: note-a1
      text: Q3 launch checklist v2
      expected_version: 1
      idempotency_key: first-edit
    expect: insufficient-scope
    status: 403

  - login: writer
    scopes: [notes:read, notes:write]

  - name: write with notes:write
    call: edit_note
    args: *edit
    expect: ok

  - http: POST /owner/notes/note-a1/move
    json: {project: B}

  - name: read, after the note moves to B
    call: read_note
    as: reader
    args: {id: note-a1}
    expect: is-error
    contains: not_in_project

  - http: POST /owner/notes/note-a1/move
    json: {project: A}
  - http: DELETE /owner/projects/A

  - name: read, after removing project A
    call: read_note
    as: reader
    args: {id: note-a1}
    expect: is-error
    contains: not_in_project

  - http: POST /owner/revoke

  - name: read, after revoking
    call: read_note
    as: reader
    args: {id: note-a1}
    expect: is-error
    contains: connection_revoked
