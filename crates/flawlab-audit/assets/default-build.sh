# The build of a plan that has none. Its harness includes the function's file, and as much of the
# rest of the project is compiled as linking needs.
case $1 in
*.cc) compiler=$CXX ;;
*) compiler="$CC -std=gnu11 -Wno-implicit-int -Wno-implicit-function-declaration -Wno-int-conversion" ;;
esac
mkdir /tmp/absent /tmp/objects
touch /tmp/absent/config.h
headers() {
    find /src /tmp/configured -name '*.h' -printf '%d -idirafter%h\n' 2>/dev/null |
        sort -n | cut -d' ' -f2- | grep -v ' ' | awk '!seen[$0]++' | head -n 200
    echo -I/src -idirafter/src/include -idirafter/tmp/absent
}
compile() { $compiler -w -include /kit/flawlab.h $(headers) $defines -c "/harness/$1" -o /tmp/harness.o; }
configure() {
    if [ -f CMakeLists.txt ] && cmake -S . -B /tmp/configured; then return; fi
    { [ -x configure ] || autoreconf -fi; } && ./configure
}
link() { $CXX /tmp/harness.o $DRIVER "$@" -Wl,--allow-multiple-definition -lm -lpthread -o /out/harness; }

defines=
if ! compile "$1" 2>/tmp/errors; then
    configure >/dev/null 2>&1 || { cat /tmp/errors >&2; exit 1; }
    defines=-DHAVE_CONFIG_H
    compile "$1"
fi
link 2>/tmp/errors && exit
flags="-w $(headers | tr '\n' ' ') $defines -Dmain=flawlab_their_main"
{ find "/src/$(dirname "$2")" -maxdepth 1 -type f | sort; find /src -type f | grep -Ev '/(tests?|samples?|examples?|fuzz\w*)/' | sort; } |
    grep -E '\.(c|cc|cpp|cxx)$' | sed 's|/\./|/|' | grep -Fvx "/src/$2" | awk '!seen[$0]++' | head -n 300 >/tmp/sources
[ -s /tmp/sources ] || { cat /tmp/errors >&2; exit 1; }
number=1000
while read -r source; do
    number=$((number + 1))
    case $source in *.c) compiler=$CC ;; *) compiler=$CXX ;; esac
    $compiler $flags -c "$source" -o "/tmp/objects/$number.o" 2>/dev/null || true
done </tmp/sources
ar rc /tmp/project.a $(find /tmp/objects -name '*.o' | sort)
link /tmp/project.a
