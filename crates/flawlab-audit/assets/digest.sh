# Takes a function's name and a compiler's command. For each source file that defines the function, it
# records a digest of the compiled code, in which names, layout and needless variables leave no mark.
name=$1 compiler=$2 sources= skip=
shift 2
for argument; do
    shift
    if [ -n "$skip" ]; then skip= && continue; fi
    case $argument in
    -E | -M | -MM) exit ;;
    -o | -MF | -MT | -MQ) skip=1 ;;
    -c | -MD | -MMD | -MP | -O* | -g* | *.o | *.a) ;;
    *.c | *.cc | *.cpp | *.cxx) sources="$sources $argument" ;;
    *) set -- "$@" "$argument" ;;
    esac
done
PATH=$(dirname "$(readlink -f "$(command -v clang)")"):$PATH
code=$(mktemp)

# The order of a block's phi nodes means nothing, so they are named by their first use and sorted.
order_phis='
function renamed(text, names,    out, value) {
    for (out = ""; match(text, /%[0-9]+/); text = substr(text, RSTART + RLENGTH)) {
        value = substr(text, RSTART, RLENGTH)
        if (names && value in phi && phi[value] == "") phi[value] = "%phi" ++count
        out = out substr(text, 1, RSTART - 1) (value in phi && phi[value] != "" ? phi[value] : value)
    }
    return out text
}
{ line[++lines] = $0; if ($3 == "phi") phi[$1] = "" }
/^}/ { flush() }
END { flush() }
function flush(    at, place) {
    for (at = 1; at <= lines; at++) if (line[at] !~ / = phi /) renamed(line[at], 1)
    for (at = 1; at <= lines; at++) {
        if (line[at] !~ / = phi /) place = NR - lines + at
        print place, renamed(line[at], 1)
    }
    split("", phi); lines = count = 0
}'

# An optimiser may drop a fault along with its fix. So undefined arithmetic traps, unset variables
# have a pattern, every access to memory is made volatile, and no pass looks beyond one function.
for source in $sources; do
    $compiler "$@" "$source" -w -Qunused-arguments -S -emit-llvm -O1 -Xclang -disable-llvm-passes \
        -D__LINE__=0 -UNDEBUG -fno-builtin -fno-strict-aliasing -fno-finite-loops -ftrivial-auto-var-init=pattern \
        -fsanitize=signed-integer-overflow,integer-divide-by-zero,shift,bounds,float-cast-overflow \
        -fsanitize-trap=all -o "$code" && grep '^define' "$code" | grep -qF -- "$name" || continue
    opt -S -passes=sroa "$code" -o "$code.1" &&
        sed -E '/volatile|atomic/!s/( = load|^ *store) /\1 volatile /' "$code.1" >"$code.2" &&
        opt -S -passes='function(instcombine,simplifycfg,instcombine,simplifycfg),strip' "$code.2" -o "$code.3" &&
        sed -E '/^(; |source_filename)/d; s/ *; preds = .*//' "$code.3" | awk "$order_phis" >"$code.4" &&
        { grep -c volatile "$code.1"; sort "$code.4"; } |
        sha256sum | cut -c1-32 >>/record/digests || echo failed >>/record/digests
done
