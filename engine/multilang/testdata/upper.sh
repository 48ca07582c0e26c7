# A bolt in plain sh, which puts a word in upper case. It spreads its JSON over lines, and ends them as Windows does.
say() { printf '%s\r\n' "$@" end; }

read -r _ && read -r _
say "{\"pid\": $$}"
while read -r message && read -r _; do
  case $message in
  \[*) ;; # task ids
  *__heartbeat*) say '{"command": "sync"}' ;;
  *)
    id=${message#*\"id\":} word=${message#*\"tuple\":}
    say '' '{"command": "emit",' "  \"tuple\": $(printf %s "${word%\}}" | tr '[:lower:]' '[:upper:]')" '}'
    say "{\"command\": \"ack\", \"id\": ${id%%,*}}"
    ;;
  esac
done
