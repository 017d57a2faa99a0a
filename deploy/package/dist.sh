#!/usr/bin/env bash
# Writes an archive for each platform, a .deb for each Linux one, and SHA256SUMS. "make dist" runs it.
# Usage: dist.sh FOLDER VERSION LDFLAGS OS/ARCH…
set -euo pipefail
out=$1 version=$2 ldflags=$3
shift 3

fail() { echo "dist: $*" >&2; exit 1; }
[[ $version =~ ^[A-Za-z0-9][A-Za-z0-9.+-]*$ ]] || fail "VERSION is '$version': use letters, digits, '.', '+' and '-', as in v1.2.0"
[[ $(tar --version) == *GNU* ]] || fail "GNU tar is needed: build on Linux"
[[ $* != *linux/* ]] || command -v dpkg-deb >/dev/null || fail "dpkg-deb is missing: install the package dpkg"

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"
# Files carry the commit's time, so one commit always gives the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

# For dpkg, a candidate (v1.2.0-rc1) must sort before its release, and later commits (v1.2.0-3-gabc1234) after it.
debian_version() {
  if [[ $version =~ ^v?[0-9]+\. ]]; then
    sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/; s/-dirty$/+dirty/; s/-/~/g' <<<"$version"
  else
    echo "0~$(date -u -d "@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).${version//-/.}"
  fi
}

# archive FOLDER OS ARCH
archive() {
  mkdir -p "$1"/{bin,docs,examples}
  GOOS=$2 GOARCH=$3 go build -trimpath -ldflags "$ldflags" -o "$1/bin/" ./capture ./apply
  cp -R "$work/share" "$1"
  install -m 644 README.md CHANGELOG.md "$1"
  install -m 644 docs/*.* "$1/docs"
  install -m 644 deploy/{capture,apply}.yaml "$1/examples"
  [[ $2 != linux ]] || install -m 644 deploy/systemd/* "$1/examples"
  tar --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner -C "$work" -c "${1##*/}" |
    gzip -n >"$work/out/${1##*/}.tar.gz"
}

# deb ARCHIVE_FOLDER ARCH
deb() {
  local root=$work/deb-$2
  mkdir -p "$root"/{DEBIAN,etc/millrace,usr/lib/systemd/system,usr/share/doc/millrace}
  cp -R "$1"/{bin,share} "$root/usr"
  mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
  cp -R "$1"/{README.md,CHANGELOG.md,docs} "$root/usr/share/doc/millrace"
  install -m 644 "$1"/examples/*.service "$root/usr/lib/systemd/system"
  install -m 644 "$1"/examples/*.yaml "$root/etc/millrace"
  install -m 600 "$1"/examples/*.env "$root/etc/millrace"
  install -m 755 deploy/package/{postinst,prerm} "$root/DEBIAN"
  (cd "$root" && printf '/%s\n' etc/millrace/*) >"$root/DEBIAN/conffiles"
  {
    printf 'Version: %s\nArchitecture: %s\n' "$(debian_version)" "$2"
    printf 'Installed-Size: %s\n' "$(du -sk --apparent-size "$root/usr" | cut -f1)"
    cat deploy/package/control
  } >"$root/DEBIAN/control"
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/out" >/dev/null
}

mkdir -p "$work"/share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
for name in capture apply; do
  "bin/$name" completion bash >"$work/share/bash-completion/completions/$name"
  "bin/$name" completion zsh >"$work/share/zsh/site-functions/_$name"
  "bin/$name" completion fish >"$work/share/fish/vendor_completions.d/$name.fish"
done

for platform; do
  os=${platform%/*} arch=${platform#*/}
  folder=$work/millrace_${version#v}_${os}_$arch
  archive "$folder" "$os" "$arch"
  [[ $os != linux ]] || deb "$folder" "$arch"
done

(cd "$work/out" && sha256sum millrace_* >SHA256SUMS)
mkdir -p "$out"
rm -f "$out"/millrace_*.{tar.gz,deb}
mv "$work"/out/* "$out"
cat "$out/SHA256SUMS"
