# shellcheck shell=bash
# Runs named steps in the foreground or the background, and lists their times when the script ends.

logs="$(mktemp -d)"
declare -A running=() uninterruptible=()
current=
touch "$logs/times"

# step NAME COMMAND...
step() {
    local name="$1" began=$SECONDS
    shift
    current="$name"
    echo "==== $name"
    "$@"
    printf '%5d s  %s\n' $((SECONDS - began)) "$name" | tee -a "$logs/times"
    current=
}

# start NAME COMMAND...: a step in the background, whose output is kept until `finish NAME`.
start() {
    # Job control gives the step a process group, so that its children can be stopped with it.
    set -m
    (step "$1 (in the background)" "${@:2}") >"$logs/$1.log" 2>&1 </dev/null &
    running[$1]=$!
    set +m
}

# For a step that must run to its end even if another fails, as a package manager must.
start_uninterruptible() {
    start "$@"
    uninterruptible[$1]=yes
}

# finish NAME: waits for a step in the background, prints its output, and fails if it did.
finish() {
    local status=0
    current="$1"
    wait "${running[$1]}" || status=$?
    unset 'running[$1]'
    cat "$logs/$1.log"
    [ $status = 0 ] || exit $status
    current=
}

summarize() {
    local status=$? name
    # A step that is stopped just as it starts still has this trap.
    [ $BASHPID = $$ ] || return 0
    for name in "${!running[@]}"; do
        [ -n "${uninterruptible[$name]:-}" ] || kill -- "-${running[$name]}" 2>/dev/null || true
    done
    wait
    echo "==== times"
    cat "$logs/times"
    printf '%5d s  in all\n' $SECONDS
    rm -rf "$logs"
    [ $status = 0 ] || echo "FAILED: $current" >&2
}
trap summarize EXIT
