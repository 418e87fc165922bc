#!/bin/sh
# Stands in for the browser: BROWSER=./sign-in.sh mcpwalk run mine.yaml
# mcpwalk passes the authorization URL. The last redirect, to its callback, ends the login.
set -eu
exec 2>>"${SIGN_IN_LOG:-/dev/null}" # mcpwalk does not show a browser's output.
cookies=$(mktemp)
trap 'rm -f "$cookies"' EXIT
visit() { curl --silent --show-error --fail --location --cookie "$cookies" --cookie-jar "$cookies" "$@"; }

# These two steps fit the demo's page. For yours, send its own fields, such as --data-urlencode "password=$PASSWORD".
request=$(visit "$1" | sed -n 's/.*name="request" value="\([^"]*\)".*/\1/p')
visit "$1" --data-urlencode "request=$request" --data workspace=product --data decision=approve
