# `watch SIGNAL SECONDS COMMAND...` runs the command on the input. Once it has spent that long, it
# gets the signal, and the status is 124. Time is spent by computing or by sleeping, as in a deadlock,
# and not by waiting for a processor or a disk. So the machine's load does not decide what hangs.
# The hundredths of a second that it spent are left in $spent.
watch() {
    signal=$1 limit=$(($2 * 100)) spent=0 used=0
    shift 2
    "$@" </input &
    program=$!
    while sleep 0.1 && kill -0 $program 2>/dev/null; do
        before=$used
        look_at_processes 2>/dev/null
        step=$((used - before))
        spent=$((spent + (step > asleep ? step : asleep)))
        if [ $spent -ge $limit ]; then
            kill -s $signal $program
            wait $program 2>/dev/null
            return 124
        fi
    done
    wait $program
}

# Sets $used to the processor time of the program and all that it started, and $asleep to the time
# between two looks if all of them sleep. In a sandbox, those are the processes with the later ids.
look_at_processes() {
    used=0 asleep=10
    for process in /proc/[0-9]*; do
        [ ${process#/proc/} -ge $program ] && read -r fields <$process/stat || continue
        set -- ${fields##*) }
        case $fields in
        # Naming functions is the oracle's work.
        *'(llvm-symbolizer)'*) ;;
        *) [ $# -lt 15 ] || used=$((used + ${12} + ${13} + ${14} + ${15})) ;;
        esac
        for thread in $process/task/*; do
            read -r fields <$thread/stat || continue
            case ${fields##*) } in [RDT]*) asleep=0 && break ;; esac
        done
    done
}
