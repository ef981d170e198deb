# The build of a plan that has none. It makes the project's program whose `main` is in $3, or else the
# harness $1. A harness that does not include all the code that it needs is linked to the project.
harness=$1 program=$3
export FLAWLAB_FILE="/src/$2"
. /kit/project.sh
. /kit/link.sh

# A survey has several programs, and goes on with those that can be linked.
if [ -f /kit/programs ]; then
    build_project || true
    number=0
    while IFS= read -r program; do
        number=$((number + 1))
        if link_program "/src/$program" "/out/$number"; then touch /out/harness; fi
    done </kit/programs
    [ -f /out/harness ] || fail
elif [ -n "$program" ]; then
    build_project || true
    link_program "/src/$program" /out/harness || fail
else
    # Configuring is slow, and small projects do without. The others may fail as late as at the link.
    { compile_alone "/harness/$harness" /tmp/harness.o && link /out/harness /tmp/harness.o; } ||
        { build_project || true; link_program "/harness/$harness" /out/harness; } || fail
fi
