# Fetches the program $0 unless an earlier run has, and becomes it.
program=$EGRET_FETCH_DIR/$0
fail() { echo "cannot fetch the program from $EGRET_FETCH_URL: $1" >&2; exit 1; }
get() { # The keys go by a pipe, since every user of the node can see arguments.
  printf '%s\n' "$EGRET_FETCH_CURL" |
    curl --disable --config - --fail --silent --show-error --globoff --connect-timeout 10 --retry 2 \
      --speed-limit 1024 --speed-time 30 --output "$program.part" "$@" "$EGRET_FETCH_URL"
}
if [ ! -x "$program" ]; then
  if [ -n "$EGRET_FETCH_COPY" ]; then
    cp "$EGRET_FETCH_COPY" "$program.part" || fail "the scheduler's copy is missing"
  else
    curl --help all 2>&1 | grep -q aws-sigv4 || fail "this node needs curl 7.75 or later"
    if [ -n "$EGRET_FETCH_CA" ]; then
      printf '%s\n' "$EGRET_FETCH_CA" >"$program.ca"
      # For curl these authorities replace the node's own, which get their turn if it rejects the certificate.
      get --cacert "$program.ca" || { [ $? = 60 ] && get; }
    else
      get
    fi || fail "curl has failed"
  fi
  sum=$(sha256sum <"$program.part" 2>/dev/null || shasum -a 256 <"$program.part")
  [ "${sum%% *}" = "$EGRET_FETCH_SHA256" ] || fail "its SHA-256 is ${sum%% *}, and should be $EGRET_FETCH_SHA256"
  { chmod 700 "$program.part" && mv "$program.part" "$program"; } || fail "it cannot be installed"
fi
unset EGRET_FETCH_DIR EGRET_FETCH_URL EGRET_FETCH_COPY EGRET_FETCH_CA EGRET_FETCH_CURL EGRET_FETCH_SHA256
exec "$program" "$@"
