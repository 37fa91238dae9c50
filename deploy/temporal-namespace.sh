#!/bin/sh
# Gives the Temporal at TEMPORAL_ADDRESS the namespace TEMPORAL_NAMESPACE, with Jurat's search attributes.
set -eu

# Temporal opens its port before it serves, and takes some seconds to learn of a new namespace.
patiently() {
  for _ in $(seq 60); do
    "$@" && return
    sleep 1
  done
  return 1
}

ensure_namespace() {
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
    temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 30d
}

patiently ensure_namespace
set --
for name in JuratProject JuratEvaluator JuratVersion JuratSubject JuratState; do
  set -- "$@" --name "$name" --type Keyword
done
patiently temporal operator search-attribute create --namespace "$TEMPORAL_NAMESPACE" "$@"
