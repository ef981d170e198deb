# Runs a project's own build, by rules that know no project. Its compiler is /kit/project-cc, which
# notes each call in /tmp/calls. /cache, where there is one, is shared by the builds of a repository.
mkdir -p /tmp/bin /tmp/calls /tmp/absent
touch /tmp/calls/index /tmp/errors /tmp/project.log /tmp/absent/config.h
tab=$(printf '\t')
export FLAWLAB_PATH="$PATH"

fail() {
    cat /tmp/errors >&2
    echo "--- the project's own build ---" >&2
    tail -n 60 /tmp/project.log >&2
    exit 1
}

# Prints the number of the call that compiled this source, a tab, and the object that it made.
compiled() {
    awk -F "$tab" -v source="$1" '$1 == "source" && $3 == source { print $2 FS $4; exit }' /tmp/calls/index
}

# The folders from the root down to the function's, since a repository may hold several projects.
roots() {
    dirname "$FLAWLAB_FILE" | awk -F / '{ for (at = 2; at <= NF; at++) print path = path "/" $at }'
}

has() {
    for name in "$@"; do [ -f "$name" ] && return; done
}

applies() {
    case $1 in
    cmake) grep -qis '^[[:space:]]*\(project\|cmake_minimum_required\)[[:space:]]*(' CMakeLists.txt ;;
    meson) grep -qs '^project *(' meson.build ;;
    configure) has configure ;;
    autotools) has configure.ac configure.in ;;
    make) has GNUmakefile Makefile makefile ;;
    esac
}

run_configure() {
    chmod +x configure
    ./configure --disable-shared --enable-static --disable-werror --disable-nls \
        --disable-maintainer-mode --disable-dependency-tracking || ./configure
}

configure() {
    case $1 in
    cmake)
        cmake -S . -B /tmp/configured -G 'Unix Makefiles' -Wno-dev -DBUILD_SHARED_LIBS=OFF \
            -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_SUPPRESS_REGENERATION=ON -DCMAKE_RULE_MESSAGES=OFF \
            -DBUILD_TESTING=OFF -DBUILD_TESTS=OFF -DENABLE_TEST=OFF -DENABLE_TESTS=OFF
        ;;
    meson) meson setup /tmp/configured --default-library=static --wrap-mode=nodownload -Dwerror=false ;;
    configure) run_configure ;;
    autotools)
        # Today's automake insists on what a release has and a repository lacks.
        mkdir -p m4 && touch AUTHORS ChangeLog NEWS README
        # It also warns of what was right once, and has dropped its support for K&R compilers.
        grep -E "^$PWD/(configure\.(ac|in)|(.*/)?Makefile\.am)$" /tmp/original | xargs -r -d '\n' sed -i -E \
            '/AM_INIT_AUTOMAKE|AUTOMAKE_OPTIONS/s/-Werror|[./]*ansi2knr//g; /^AM_C_PROTOTYPES/d'
        { ACLOCAL='aclocal --warnings=none' AUTOMAKE='automake --foreign --warnings=none' autoreconf -fi ||
            NOCONFIGURE=1 sh autogen.sh || sh bootstrap || has configure; } && run_configure
        ;;
    esac
}

# What configuring depends on: the build files, the names of the sources, and what is installed.
configuration_key() {
    {
        echo "$1 $PWD $FLAWLAB_PATH"
        stat -c %Y /usr/include /usr/bin /usr/lib/*-gnu*/ /usr/share/aclocal 2>/dev/null
        cat /kit/project.sh
        grep -E '\.(c|cc|cpp|cxx|h|hpp)$' /tmp/original
        grep -Ei '\.(ac|am|in|m4|cmake|mk|sh|build)$|/(configure|CMakeLists\.txt|meson[._]options.*|\w*makefile)$' \
            /tmp/original | xargs -r -d '\n' cat
    } | sha256sum | cut -c 1-32
}

# Configures the project, or unpacks what an earlier build with the same key got from that.
configure_once() {
    [ "$1" != make ] || return 0
    saved=/cache/configured-$(configuration_key "$1").tar
    if [ -f "$saved" ]; then
        tar -C / -xf "$saved"
        return
    fi
    FLAWLAB_MODE=configure configure "$1" || return
    # A build may not change the audited source, so what configuring has rewritten is put back.
    put_back '\.(c|cc|cpp|cxx|h|hh|hpp|hxx)$'
    [ -d /cache ] || return 0
    mkdir -p /tmp/configured
    partial=$(mktemp /cache/partial.XXXXXX)
    (cd / && find src tmp/configured \( -newer /tmp/original -o -type d \) -print0 |
        tar --null --no-recursion -T - -cf "$partial") && mv "$partial" "$saved" || rm -f "$partial"
}

# Restores the files of the checkout that match the pattern, and that have changed or gone.
put_back() {
    { grep -E "$1" /tmp/original || true; } | while IFS= read -r path; do
        if [ ! -f "$path" ] || [ "$path" -nt /tmp/long-ago ]; then
            cp -p --remove-destination "/tmp/checkout${path#/src}" "$path"
        fi
    done
}

start_afresh() {
    rm -rf /tmp/configured /tmp/calls/*
    touch /tmp/calls/index
    find /src ! -type d | sort | comm -23 - /tmp/original | xargs -r -d '\n' rm -f
    put_back .
}

compile_project() {
    case $1 in
    cmake) make -k -C /tmp/configured ;;
    meson) ninja -k 0 -j 1 -C /tmp/configured ;;
    *) make -k AUTOCONF=: AUTOHEADER=: AUTOMAKE=: ACLOCAL=: MAKEINFO=: ;;
    esac
}

# Tries one build system after another, until one has compiled the function's file.
build_project() (
    for name in cc gcc clang c++ g++ clang++; do ln -sf /kit/project-cc "/tmp/bin/$name"; done
    export PATH="/tmp/bin:$PATH" CC=/tmp/bin/cc CXX=/tmp/bin/c++
    # With one date on all files, make regenerates none that is committed, such as a parser.
    touch -d 2000-01-01 /tmp/long-ago
    find /src -type f -exec touch -r /tmp/long-ago {} +
    cp -a /src /tmp/checkout
    find /src ! -type d | sort >/tmp/original
    roots | while IFS= read -r root; do
        for system in cmake meson configure autotools make; do
            cd "$root" && applies "$system" || continue
            echo "--- $system in $root ---"
            start_afresh
            configure_once "$system" </dev/null || continue
            compile_project "$system" </dev/null || true
            case $FLAWLAB_FILE in
            *.c | *.cc | *.cpp | *.cxx) [ -s "$(compiled "$FLAWLAB_FILE" | cut -f 2)" ] && exit 0 ;;
            *) grep -q ^source /tmp/calls/index && exit 0 ;;
            esac
        done
    done >/tmp/project.log 2>&1
)
