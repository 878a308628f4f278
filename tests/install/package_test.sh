#!/usr/bin/env bash
# package_test.sh BUILD makes the Debian package, unpacks it, and uses it as an ordinary user.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
need cpack dpkg-deb dpkg-shlibdeps file readelf setpriv
enter_scratch

bare_names() { tr , '\n' | awk 'NF { print $1 }'; }

# shellcheck disable=SC2016
names_of_package_with() {
  dpkg-query --search "*/$1" | cut -d: -f1 | xargs dpkg-query --show --showformat '${Package},${Provides}\n' | bare_names
}

cpack --config "$1/CPackConfig.cmake" -B made -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd &>cpack.log || fail cpack
package=(made/fles_*.deb)
dpkg-deb --extract "${package[0]}" "any where"
prefix="$PWD/any where/usr"
fles=$prefix/bin/fles

step "It depends on the package of each library, and on no GPU driver"
dpkg-deb --field "${package[0]}" Depends | bare_names >depends
mapfile -t libraries < <(readelf --dynamic "$fles" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
check test ${#libraries[@]} -gt 5
for library in "${libraries[@]}"; do
  [[ $library != libcuda* && $library != libOpenCL* ]] || fail "the program needs $library to start"
  grep -qxFf depends <(names_of_package_with "$library") || fail "no dependency gives $library"
done

step "Everyone may read it, and its links lead somewhere"
check test -z "$(find "$prefix" ! -perm -o=r -o -xtype l)"
check test -x "$prefix/share/doc/fles/deploy/slurm/farm.sbatch"
for file in doc/fles/{copyright,LICENSE,docs/how-to/deploy.md} bash-completion/completions/fles zsh/vendor-completions/_fles; do
  check test -s "$prefix/share/$file"
done
check diff --recursive --exclude=__pycache__ "$root/config" "$prefix/share/doc/fles/config" --exclude=deploy

step "The demo runs for an ordinary user"
as_user=()
if ((EUID == 0)); then as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups); fi
mkdir -m 777 home
(cd home && "${as_user[@]}" env -i "$fles" demo --events 8) &>demo.log || fail "the demo"
check grep -qF "$prefix/share/fles/setup.toml" demo.log
check test "$(wc -l <home/fles-demo/tracks.csv)" -gt 8
