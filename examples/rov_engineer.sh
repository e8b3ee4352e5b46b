#!/usr/bin/env bash
# From a site's frames to labelled training data that looks like it, and an enhancer for its video.
# Usage: rov_engineer.sh OUT [SITE_FRAMES] [RGBD_DIR] [STEPS] [BOXES_DIR]
set -euo pipefail
out=$1 frames=${2:-} scenes=${3:-$(dirname "$0")/rgbd} boxes=${5:-}
[ -n "${3:-}" ] || boxes=$(dirname "$0")/boxes # Your own scenes' boxes are looked for beside them.

if [ -z "$frames" ]; then # Renders stand in for a dive.
    uwsynth render "$scenes" -o "$out/dive" --recipe harbour --count 24 --format jpg
    frames=$out/dive/underwater
fi
uwsynth fit "$frames" -o "$out/site.toml"
uwsynth render "$scenes" -o "$out/pairs" --recipe "$out/site.toml" --variants 4 --layout yolo ${boxes:+--labels "$boxes"}
uwsynth train compact "$scenes" -o "$out/run" --recipe "$out/site.toml" --steps "${4:-100}"
uwsynth enhance "$frames" -o "$out/enhanced" --model "$out/run" # It takes video files too.
uwsynth export "$out/run" -o "$out/enhancer.onnx"
