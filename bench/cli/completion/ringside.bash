# shellcheck shell=bash
# Completes `ringside` in bash, by asking it.
_ringside() {
  local answer
  mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  [[ ${answer[0]-} == files ]] || return 0
  if ((${#COMPREPLY[@]} == 0)); then
    compopt -o default
  else
    compopt -o filenames
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
  fi
}
complete -F _ringside ringside
