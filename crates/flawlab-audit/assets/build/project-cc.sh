#!/bin/sh
# The compiler of a project's own build. It accepts what compilers accepted when old code was written,
# and notes each call, so that flawlab can link what it needs from the objects.
PATH=$FLAWLAB_PATH
old_c='-Wno-error=implicit-int -Wno-error=implicit-function-declaration -Wno-error=int-conversion
    -Wno-error=incompatible-pointer-types -Wno-error=return-type -fcommon'
case $0 in
*++) compiler=/kit/c++ standard=-std=gnu++14
    lenient='-Wno-c++11-narrowing -Wno-register -Wno-reserved-user-defined-literal' ;;
*) compiler=/kit/cc standard= lenient=$old_c ;;
esac
if [ "$FLAWLAB_MODE" = configure ]; then
    case $0 in *++) exec clang++ $standard "$@" $lenient ;; *) exec clang "$@" $lenient ;; esac
fi

call=/tmp/calls/$$
while [ -e "$call" ]; do call=$call+; done
echo "$PWD" >"$call"
note() { printf '%s\t%s\t%s\t%s\n' "$1" "${call##*/}" "$2" "$3" >>/tmp/calls/index; }
absolute() { realpath -m -s -- "$1"; }

action=link output= source= previous= inputs=
for argument in "$@"; do
    shift
    case $previous$argument in
    -o?*) output=$(absolute "${argument#-o}") ;;
    -M[FTQ]?* | -include?* | -isystem?*) ;;
    -c) action=compile ;;
    -E | -S | -M | -MM | --version | -dump* | -print-*) action=other ;;
    -shared) action=archive ;;
    # No warning ends the build, nothing is stripped or optimised, and sanitizers cannot be static.
    -Werror* | -pedantic-errors | -s | -static | -flto* | -O*) continue ;;
    -l?* | /usr/*.so | /usr/*.a) note library "$argument" ;;
    -*) ;;
    *.c | *.cc | *.cpp | *.cxx | *.C)
        argument=$(absolute "$argument") source=$argument inputs="$inputs$argument
" ;;
    *.o | *.lo | *.a | *.so | *.so.[0-9]*) inputs="$inputs$(absolute "$argument")
" ;;
    esac
    case $argument in -o | -M[FTQ] | -include | -isystem) previous=$argument ;; *) previous= ;; esac
    set -- "$@" "$argument"
    printf '%s\n' "$argument" >>"$call"
done
case $compiler in */cc) lenient="$lenient -fgnu89-inline" ;; esac
case "$source $*" in *.cc\ * | *.cpp\ * | *.cxx\ * | *.C\ *) lenient=${lenient% -fgnu89-inline} ;; esac

# A flag that only gcc knows is dropped, and the call is made again.
compile() {
    $compiler $standard "$@" $lenient -w 2>"$call.errors" && return
    unknown=$(sed -n "s/.*error: unknown argument:\{0,1\} '\([^']*\)'.*/\1/p" "$call.errors")
    [ -n "$unknown" ] || { cat "$call.errors" >&2; return 1; }
    for argument in "$@"; do
        shift
        printf '%s\n' "$unknown" | grep -qFx -e "$argument" || set -- "$@" "$argument"
    done
    $compiler $standard "$@" $lenient -w
}

case $action in
other) exec $compiler $standard "$@" -w ;;
compile)
    name=${source##*/}
    [ -n "$output" ] || output=$PWD/${name%.*}.o
    case $source in
    "$FLAWLAB_FILE") ;;
    # Tests can be most of a project. One that is wanted is compiled when it is linked.
    */test/* | */tests/* | */testsuite/*)
        note skipped "$source"
        [ -f /tmp/empty.o ] || clang -c -x c /dev/null -o /tmp/empty.o
        exec cp /tmp/empty.o "$output"
        ;;
    esac
    compile "$@" || exit
    [ "$(printf %s "$inputs" | wc -l)" = 1 ] && note source "$source" "$output" && exit
    printf %s "$inputs" | while IFS= read -r source; do
        name=${source##*/}
        note source "$source" "$PWD/${name%.*}.o"
    done
    exit
    ;;
esac

# A call that links may have sources too. Each is compiled first, with the call's flags.
[ -n "$output" ] || output=$PWD/a.out
printf %s "$inputs" | while IFS= read -r input; do
    case $input in
    *.c | *.cc | *.cpp | *.cxx | *.C)
        object=$(mktemp /tmp/calls/XXXXXX.o)
        case $input in *.c) like=cc ;; *) like=c++ ;; esac
        (. /kit/link.sh && with_flags "$call" "/tmp/bin/$like" -c "$input" -o "$object") || exit
        input=$object
        ;;
    esac
    note input "$input"
    printf '%s\n' "$input" >>"$call.inputs"
done || exit
rm -f "$output"
if [ $action = archive ]; then
    # A linker goes by a file's content, so this makes every library a static one.
    grep '\.l\{0,1\}o$' "$call.inputs" | xargs -d '\n' ar qcs "$output"
else
    # Linking under a sanitizer is slow, so a program is linked only if the build runs it.
    printf '#!/bin/sh\n. /kit/link.sh\nDRIVER= link_inputs %s.program %s && exec %s.program "$@"\n' \
        "$call" "$call" "$call" >"$output"
    chmod +x "$output"
fi
