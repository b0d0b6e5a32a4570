#!/bin/sh
# Runs one command in a container, then ends what it left running: run-job.sh DIRECTORY COMMAND...
umask 022
(
  cd "$1" || exit 127
  unset OLDPWD
  shift
  exec "$@"
)
code=$?
. "${0%/*}/end-job.sh"
end_job "$PERFMINE_JOB"
exit $code
