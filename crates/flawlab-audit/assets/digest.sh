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
        { grep -c volatile "$code.1"; sed -E '/^(; |source_filename)/d; s/ *; preds = .*//' "$code.3"; } |
        sha256sum | cut -c1-32 >>/record/digests || echo failed >>/record/digests
done
