#!/bin/sh
# What egret doctor runs on each node, in place of a topology's program. Its arguments are host:port addresses.
[ -n "$EGRET_PROBE_SECRET" ] || echo "probe: no secret"
echo "$EGRET_NODE" >"$0.$EGRET_CONTAINER" # the doctor looks for this if the storage is a folder

for address; do
  if command -v curl >/dev/null; then
    curl --disable --silent --noproxy '*' --globoff --max-time 5 --output /dev/null "http://$address/"
    case $? in 6 | 7 | 28) echo "probe: unreachable $address" ;; esac # any other failure comes after connecting
  elif command -v nc >/dev/null; then
    nc -z -w 5 "${address%:*}" "${address##*:}" || echo "probe: unreachable $address"
  else
    echo "probe: untested $address"
  fi
done

echo "probe: done"
exec sleep 3600
