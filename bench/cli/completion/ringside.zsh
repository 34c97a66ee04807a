#compdef ringside
# Completes `ringside` in zsh, by asking it.
_ringside() {
  local -a answer
  local found=1
  answer=("${(@f)$(${~words[1]} --complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  compadd -- "${(@)answer[2,-1]}" && found=0
  if [[ $answer[1] == files ]]; then
    compset -P '--*='
    _files && found=0
  fi
  return found
}

# The file is either loaded from $fpath as the function itself, or sourced.
if [[ $funcstack[1] == _ringside ]]; then
  _ringside "$@"
else
  compdef _ringside ringside
fi
