#!/bin/sh
# Lists the commits and the changed files since the last tag, or since the commit or tag given.
set -eu
since=${1:-$(git describe --tags --abbrev=0 2>/dev/null || true)}
if [ -z "$since" ]; then
  echo "No tag yet. The latest 200 commits:"
  exec git --no-pager log --no-merges -200 --format='%h %s'
fi
echo "Since $since:"
git --no-pager log --no-merges --format='%h %s' "$since..HEAD" --
git --no-pager diff --stat --stat-count=100 "$since" HEAD --
