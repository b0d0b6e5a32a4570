#!/bin/sh
# A container's main process. It ends each job that perfmine names on its input. When perfmine dies in any way, that
# input closes, and the container stops and is removed.
. "${0%/*}/end-job.sh"
while read -r job; do
  end_job "$job"
  echo ended
done
