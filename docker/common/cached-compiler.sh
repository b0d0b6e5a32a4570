#!/bin/sh
# Runs a compiler behind ccache, if there is one: cached-compiler.sh BUILD_FOLDER COMPILER ARGUMENT...
# src/ecosystems/common/compiler-cache.ts says where the cache comes from. A build that calls this sets CCACHE_DISABLE,
# since Meson and many CMake projects would put a ccache of their own in front.
build=$1
shift
command -v ccache >/dev/null || exec "$@"
case " $* " in
# ccache does not see what an assembler includes.
*.[sS]" "*) exec "$@" ;;
*" -c "*) ;;
*) exec "$@" ;;
esac

# Whether the build's folder ends up in the code, as it does through __FILE__.
names_folder() {
  is_value=
  for word; do
    shift
    case $is_value$word in
    -o | -M[FTQ]) is_value=1 ;;
    -o* | -M* | -Wp,-M*) ;;
    *) [ -n "$is_value" ] || set -- "$@" "$word" && is_value= ;;
    esac
  done
  "$@" -E -P </dev/null 2>/dev/null | grep -qF -- "$build"
}

unset CCACHE_DISABLE
export CCACHE_DIR="$build/compiler-cache/by-content/ccache" CCACHE_TEMPDIR="${TMPDIR:-/tmp}/ccache"
export CCACHE_CONFIGPATH=/dev/null CCACHE_COMPILERCHECK=content
# The direct mode misses a new header that hides an old one. Its manifests, and the counters, also tell of other trees.
export CCACHE_NODIRECT=1 CCACHE_NOSTATS=1

# Outside Docker's engine each build has a folder of its own. ccache copes by making paths relative, which would break a
# test that finds its data through __FILE__.
if [ "$build" != /opt/perfmine/build ]; then
  export CCACHE_NOHASHDIR=1
  case $* in *"$build"*) names_folder "$@" || export CCACHE_BASEDIR="$build" ;; esac
fi
exec ccache "$@"
