# Makes one program from the objects of a project's build, and compiles what that build has left out.

# Runs a command with the flags of an earlier call that decide what a source means, in that call's folder.
with_flags() (
    earlier=$1 takes_value=
    shift
    {
        IFS= read -r folder && cd "$folder" || exit
        while IFS= read -r flag; do
            case $takes_value$flag in
            -I | -D | -U | -include | -isystem) set -- "$@" "$flag" && takes_value=yes ;;
            yes* | -[IDU]* | -isystem* | -pthread | -f*signed-char | -m*) set -- "$@" "$flag" && takes_value= ;;
            -std=*++*) case $1 in *++) set -- "$@" "$flag" ;; esac ;;
            # A harness is written in today's C, and so are its checks.
            -std=*) ;;
            esac
        done
    } <"$earlier"
    "$@"
)

header_folders() {
    find /src /tmp/configured -name '*.h' -printf '%d -idirafter%h\n' 2>/dev/null |
        sort -n | cut -d' ' -f2- | grep -v ' ' | awk '!seen[$0]++' | head -n 200
    echo -I/src -idirafter/src/include -idirafter/tmp/absent
}

# Compiles the source $1 into $2. It gets its own flags if the build named it, and else the function's.
compile_alone() {
    case $1 in
    *.c) compiler="/kit/cc -fcommon -Wno-implicit-int -Wno-implicit-function-declaration -Wno-int-conversion" ;;
    *) compiler=/kit/c++ ;;
    esac
    earlier=$(awk -F '\t' -v own="$1" -v near="$FLAWLAB_FILE" '
        $1 == "source" && !any { any = $2 }
        $1 == "source" && $3 == near { found = $2 }
        $1 == "skipped" && $3 == own { best = $2 }
        END { print best ? best : found ? found : any }' /tmp/calls/index)
    alone=$1 object=$2
    shift 2
    # shellcheck disable=SC2046 # No folder in the list has a space.
    set -- $compiler -w -c "$alone" -o "$object" "$@" $(header_folders)
    if [ -n "$earlier" ]; then
        with_flags "/tmp/calls/$earlier" "$@"
    elif [ -n "$(find /src /tmp/configured -name '*config.h' -newer /tmp/long-ago 2>/dev/null)" ]; then
        "$@" -DHAVE_CONFIG_H
    else
        "$@"
    fi 2>/tmp/errors
}

# Prints every static library that the build made, and the installed ones that it named, one in a line.
libraries() {
    echo -Wl,--start-group
    [ ! -f /tmp/original ] ||
        find /src /tmp/configured -type f -newer /tmp/original \( -name '*.a' -o -name '*.so*' \) 2>/dev/null |
        sort | while IFS= read -r library; do
            [ "$(head -c 7 "$library")" != '!<arch>' ] || echo "$library"
        done
    ls /tmp/calls/*.a 2>/dev/null || true
    echo -Wl,--end-group
    awk -F '\t' '$1 == "library" && !seen[$3]++ { print $3 }' /tmp/calls/index | while IFS= read -r library; do
        case $library in -l*) library=$(clang -print-file-name="lib${library#-l}.so") ;; esac
        case $library in /*) echo "$library" ;; esac
    done
}

# Links $1 from the other arguments and the project's libraries.
link() {
    { printf '%s\n' -o "$@" && libraries && printf '%s\n' $LAST -lm -lpthread -ldl; } | grep . |
        PATH=$FLAWLAB_PATH xargs -d '\n' /kit/c++ $DRIVER -Wl,--allow-multiple-definition 2>/tmp/errors
}

# Links $1 from the inputs of the call $2, with the other arguments before them.
link_inputs() {
    made=$1 inputs=$2.inputs
    shift 2
    while IFS= read -r input; do
        case $input in *.o) set -- "$@" "$input" ;; esac
    done <"$inputs"
    link "$made" "$@"
}

# Adds the sources that are named on stdin to a library, without their `main`.
archive() {
    objects=$(mktemp -d) count=1000
    while IFS= read -r source; do
        count=$((count + 1))
        compile_alone "$source" "$objects/$count.o" -Dmain=flawlab_their_main || true
    done
    ar qcs "/tmp/calls/$1.a" "$objects"/*.o 2>/dev/null
}

# The sources beside the headers that a program includes, such as the helpers of a test.
companions() {
    tr -s ' \\' '\n' </tmp/includes | sed -n 's/\.h\(pp\)\{0,1\}$//p' | grep -E '^/(src|harness)/' | sort -u |
        while IFS= read -r stem; do
            for source in "$stem.c" "$stem.cc" "$stem.cpp"; do
                [ ! -f "$source" ] || [ "$source" = "$1" ] || [ -n "$(compiled "$source")" ] || echo "$source"
            done
        done
}

# The sources that the project's build did not compile, the nearest to the function first.
loose_sources() {
    awk -F '\t' '$1 == "source" { print $3 }' /tmp/calls/index >/tmp/compiled
    {
        echo "$FLAWLAB_FILE"
        find "$(dirname "$FLAWLAB_FILE")" -maxdepth 1 -type f | sort
        find /src -type f | grep -Ev '/(tests?|samples?|examples?|fuzz\w*)/' | sort
    } | grep -E '\.(c|cc|cpp|cxx)$' | sed 's|/\./|/|' | awk '!seen[$0]++' | grep -vFxf /tmp/compiled | head -n 300
}

# The objects that are in no library, such as the parts of a program. Archived, they are taken as needed.
loose_objects() {
    objects=$(mktemp -d) count=1000
    awk -F '\t' '$1 == "source" { print $4 }' /tmp/calls/index | while IFS= read -r object; do
        count=$((count + 1))
        objcopy --redefine-sym main=flawlab_their_main "$object" "$objects/$count.o" 2>/dev/null || true
    done
    rm -f /tmp/calls/1-objects.a
    ar qcs /tmp/calls/1-objects.a "$objects"/*.o 2>/dev/null
}

# Links $2 from the source $1 and all that it needs.
link_program() {
    main=$1 target=$2 first= LAST=
    built=$(compiled "$main" | cut -f 2)
    call=$(awk -F '\t' -v object="$built" '$1 == "input" && $3 == object { print $2; exit }' /tmp/calls/index)
    : >/tmp/includes
    if [ -n "$call" ]; then
        cp "$built" /tmp/main.o
        grep -vFx "$built" "/tmp/calls/$call.inputs" >/tmp/rest.inputs || true
    else
        compile_alone "$main" /tmp/main.o -MD -MF /tmp/includes || return
        : >/tmp/rest.inputs
    fi
    if [ "$FLAWLAB_MODE" = search ] && nm /tmp/main.o | grep -q ' T main$'; then
        objcopy --redefine-sym main=flawlab_program /tmp/main.o
        clang -O1 -w -fPIC -c /kit/program.c -o /tmp/program.o
        clang -w -fPIC -fcommon -c /kit/program.c -DFLAWLAB_MARK=first -o /tmp/first.o
        clang -w -fPIC -fcommon -c /kit/program.c -DFLAWLAB_MARK=last -o /tmp/last.o
        first='/tmp/program.o -Wl,--wrap=exit /tmp/first.o' LAST=/tmp/last.o
    fi
    attempt() { link_inputs "$target" /tmp/rest $first /tmp/main.o; }
    attempt && return
    rm -f /tmp/calls/0-companions.a
    companions "$main" | archive 0-companions && attempt && return
    # These two stay for the next program, so its first attempt has had them.
    [ ! -f /tmp/compiled ] || return 1
    loose_objects && attempt && return
    loose_sources | archive 2-sources || true
    attempt
}
