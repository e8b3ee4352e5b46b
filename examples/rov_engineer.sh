#!/usr/bin/env bash
# From a site's unlabelled frames to a detector and an enhancer for its video.
# Usage: rov_engineer.sh OUT [SITE_FRAMES] [RGBD_DIR] [STEPS] [LABELLED_PHOTOS]
set -euo pipefail
here=$(dirname "$0")
out=$1 frames=${2:-} scenes=${3:-$here/rgbd} steps=${4:-500}
labelled=("${5:-$scenes}") # These photos need no depth. Their boxes are looked for beside them.
[ -n "${3:-}${5:-}" ] || labelled+=(--labels "$here/boxes")

if [ -z "$frames" ]; then # Renders stand in for a dive, and the training is only a token.
    uwsynth render "$scenes" -o "$out/dive" --recipe harbour --count 24 --format jpg
    frames=$out/dive/underwater steps=${4:-20}
fi

# A recipe that is fitted to the site trains no better a detector than the general one; see docs/transfer.md.
uwsynth train detector "${labelled[@]}" -o "$out/detector" --recipe detector --steps "$steps"
uwsynth detect "$frames" -o "$out/found" --model "$out/detector" --draw

uwsynth fit "$frames" -o "$out/site.toml"
uwsynth train compact "$scenes" -o "$out/run" --recipe "$out/site.toml" --steps "$steps"
uwsynth enhance "$frames" -o "$out/enhanced" --model "$out/run" # It takes video files too.
uwsynth export "$out/run" -o "$out/enhancer.onnx"
