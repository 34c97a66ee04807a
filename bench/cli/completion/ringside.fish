# Completes `ringside` in fish, by asking it.
function __ringside_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l answer ($words[1] --complete $words[2..] "$current" 2>/dev/null)
    string join \n -- $answer[2..]
    if test "$answer[1]" = files
        set -l parts (string match -r -- '^(--[^=]*=|)(.*)' "$current")
        string join \n -- "$parts[2]"(__fish_complete_path "$parts[3]")
    end
end
complete -c ringside -f -a '(__ringside_complete)'
