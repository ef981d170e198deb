# The build of a plan that has none. If the harness does not include all the code that it needs, the
# project is compiled into an archive, with the function's file first.
harness=$1 file=$2
case $harness in
*.cc) compiler=$CXX ;;
*) compiler="$CC -std=gnu11 -Wno-implicit-int -Wno-implicit-function-declaration -Wno-int-conversion" ;;
esac
mkdir /tmp/absent
touch /tmp/absent/config.h
headers() {
    find /src /tmp/configured -name '*.h' -printf '%d -idirafter%h\n' 2>/dev/null |
        sort -n | cut -d' ' -f2- | grep -v ' ' | awk '!seen[$0]++' | head -n 200
    echo -I/src -idirafter/src/include -idirafter/tmp/absent
}
sources() {
    { echo "/src/$file"; find "/src/$(dirname "$file")" -maxdepth 1 -type f | sort; find /src -type f | grep -Ev '/(tests?|samples?|examples?|fuzz\w*)/' | sort; } |
        grep -E '\.(c|cc|cpp|cxx)$' | sed 's|/\./|/|' | awk '!seen[$0]++' | head -n 300
}
configure() {
    if [ -f CMakeLists.txt ] && cmake -S . -B /tmp/configured; then return; fi
    { [ -f configure ] || autoreconf -fi; } && chmod +x configure && ./configure
}
link() { $CXX /tmp/harness.o $DRIVER "$@" -Wl,--allow-multiple-definition -lm -lpthread -o /out/harness 2>/tmp/errors; }
build() {
    flags="-w $(headers | tr '\n' ' ') $*"
    $compiler $flags -include /kit/flawlab.h -c "/harness/$harness" -o /tmp/harness.o 2>/tmp/errors || return
    link && return
    objects=$(mktemp -d) number=1000
    sources | while read -r source; do
        number=$((number + 1))
        case $source in *.c) source_compiler=$CC ;; *) source_compiler=$CXX ;; esac
        $source_compiler $flags -Dmain=flawlab_their_main -c "$source" -o "$objects/$number.o" 2>/dev/null || true
    done
    ar rc "$objects/project.a" "$objects"/*.o 2>/dev/null && link "$objects/project.a"
}

# Configuring is slow, and many projects do without. The others may fail as late as at the link.
build || { configure >/dev/null 2>&1 && build -DHAVE_CONFIG_H; } || { cat /tmp/errors >&2; exit 1; }
