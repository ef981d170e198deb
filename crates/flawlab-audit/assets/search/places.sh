# Prints each function of the program $1, as its distance from flawlab_expect, a tab, and its name.
nm --demangle --radix=d "$1" | awk '
    $2 ~ /^[TtWw]$/ { address[++count] = $1; name[count] = substr($0, index($0, " " $2 " ") + 3) }
    $3 == "flawlab_expect" { origin = $1 }
    END { for (at = 1; at <= count; at++) printf "%d\t%s\n", address[at] - origin, name[at] }'
