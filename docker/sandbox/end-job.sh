# Defines end_job, which kills the processes of one command in a container. It uses the shell's built-ins alone, so it
# works when the container has run out of processes.
#
# Each command carries PERFMINE_JOB in its environment. A process belongs to the nearest job in its ancestry, and an
# orphan that has dropped the variable is fair game for any job.

# Sets state, parent and group.
read_status() {
  status=
  while IFS= read -r line; do status=$status$line; done <"/proc/$1/stat" || return 1
  set -- ${status##*) }
  state=$1 parent=$2 group=$3
  [ -n "$group" ]
}

belongs_to() {
  ancestor=$2
  while [ "$ancestor" != 1 ]; do
    variables=
    while IFS= read -r line || [ -n "$line" ]; do variables=$variables$line; done <"/proc/$ancestor/environ"
    case $variables in
    *PERFMINE_JOB="$1"*) return 0 ;;
    *PERFMINE_JOB=*) return 1 ;;
    esac
    # A process with no parent is a command that the engine is still starting.
    read_status "$ancestor" && [ "$parent" != 0 ] || return 1
    ancestor=$parent
  done
}

end_job() {
  read_status $$
  own_group=$group
  found=yes
  while [ -n "$found" ]; do
    found=
    for pid in /proc/[0-9]*; do
      pid=${pid#/proc/}
      [ "$pid" != 1 ] && [ "$pid" != $$ ] && read_status "$pid" && [ "$state" != Z ] || continue
      # Killing a whole group at once is what stops processes that fork faster than this loop runs.
      if [ "$group" -gt 1 ] && [ "$group" != "$own_group" ]; then target=-$group; else target=$pid; fi
      belongs_to "$1" "$pid" && kill -s KILL -- "$target" && found=yes
    done
  done 2>/dev/null
}
