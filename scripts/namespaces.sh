#!/bin/sh
# Runs quern-mpi over TCP between network namespaces on this machine, and checks its results.
#
#   scripts/namespaces.sh [RATE]
#
# Each namespace stands for a host, with its own name, address and folder of files. RATE, such as
# 100mbit, limits every link. All of it lives in a private namespace, so the machine's own network
# is not touched and nothing is left behind. It needs Open MPI, iproute2, and root or user
# namespaces, and exits with 77 without them. QUERN_BUILD_DIR names the build, if that is not build/.
set -eu

HOSTS="1 2 3"
script=$(readlink -f "$0")

# What mpirun calls in place of ssh.
if [ "${1:-}" = --shell ]; then
    host=board${2##*.}
    shift 2
    exec ip netns exec "$host" unshare --uts sh -c \
        "hostname $host && mount --bind /run/$host /run/work && $*"
fi

if [ "${1:-}" != --inside ]; then
    as_root=
    [ "$(id -u)" = 0 ] || as_root=--map-root-user
    if ! mpirun --version 2>&1 | grep -q "Open MPI" ||
        ! unshare $as_root --net --mount ip link add hub type bridge; then
        echo "skipped: this needs Open MPI, iproute2 and the right to make network and mount namespaces"
        exit 77
    fi
    exec unshare $as_root --net --mount "$script" --inside "$@"
fi

rate=${2:-}
bin=$(readlink -f "${QUERN_BUILD_DIR:-$(dirname "$script")/../build}")/bin
mount -t tmpfs scratch /run
mkdir /run/work
ip link set lo up
ip link add hub type bridge
ip address add 10.77.0.254/24 dev hub
ip link set hub up
for n in $HOSTS; do
    mkdir "/run/board$n"
    ip netns add "board$n"
    ip link add "port$n" type veth peer name eth0 netns "board$n"
    ip link set "port$n" master hub up
    ip -n "board$n" address add "10.77.0.$n/24" dev eth0
    ip -n "board$n" link set eth0 up
    ip -n "board$n" link set lo up
    [ -z "$rate" ] || tc -n "board$n" qdisc add dev eth0 root tbf rate "$rate" burst 32k latency 50ms
    echo "10.77.0.$n slots=1" >>/run/hosts
done

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=-opencl
simulator=
cd /run/work
cluster() {
    # shellcheck disable=SC2086 # $simulator is several words, or none
    timeout 300 mpirun --hostfile /run/hosts --bind-to none --mca plm_rsh_agent "$script --shell" \
        --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 --mca btl self,tcp --mca mpi_yield_when_idle 1 \
        --mca btl_tcp_if_include 10.77.0.0/24 --mca oob_tcp_if_include 10.77.0.0/24 \
        -x HWLOC_COMPONENTS $simulator "$bin/quern-mpi" "$@" </dev/null
}

expect() {
    [ "$2" = "$3" ] || { echo "namespaces.sh: $1 gave '$2', not '$3'" >&2 && exit 1; }
    echo "ok: $1"
}

cluster bench --links
expect "the number of hosts" "$(cluster info | grep -o 'board[0-9]' | sort -u | wc -l)" 3
expect "a sum" "$(cluster eval 'sum(arange(3000000) % 7)')" 8999994

# The hosts share no folder, so the others' rows go to the first in messages.
cluster eval 'arange(3000000) % 7' -o rows.npy
expect "a file from three hosts" \
    "$("$bin/quern" eval 'all(a == arange(3000000) % 7)' a=/run/board1/rows.npy)" True
expect "the files left" "$(ls -A /run/board1) $(find /run/board2 /run/board3 -type f)" "rows.npy "
expect "a file that one host lacks" \
    "$(cluster eval 'sum(a)' a=rows.npy 2>&1 | grep -c 'rank 1 on board2: .*rows.npy: No such file')" 1

# A solve has many kernels, which Oclgrind compiles ten times as fast as PoCL.
if command -v oclgrind >/dev/null; then
    simulator="env QUERN_TUNE=group_size=4 QUERN_CACHE_LIMIT=64 oclgrind"
fi
matrix='diags([-1, 2.01, -1], [-1, 0, 1], shape=(60, 60))'
cluster solve "$matrix" --method cg --max-iterations 20 --checkpoint x.npy >/dev/null 2>&1 || true
expect "a resumed solve" \
    "$(cluster solve "$matrix" --method cg --checkpoint x.npy --json 2>&1 | grep -c 'resuming\|"converged": true')" 2
