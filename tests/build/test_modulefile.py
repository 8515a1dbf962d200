import shutil

from harness import PREFIX, run


def test_the_module_finds_a_moved_installation_through_a_link(tmp_path):
    moved = tmp_path / "my quietus"
    shutil.copytree(PREFIX / "share/modulefiles", moved / "share/modulefiles")
    (tmp_path / "site/quietus").mkdir(parents=True)
    [file] = (moved / "share/modulefiles/quietus").iterdir()
    (tmp_path / "site/quietus" / file.name).symlink_to(file)
    script = 'eval "$(modulecmd sh load quietus)"; printf "%s\\n" "${PATH%%:*}" "$PKG_CONFIG_PATH" "$CMAKE_PREFIX_PATH"'
    result = run("sh", "-ec", script, launcher="none",
                 env={"MODULEPATH": tmp_path / "site", "PKG_CONFIG_PATH": None, "CMAKE_PREFIX_PATH": None})
    assert result.out.splitlines() == [f"{moved}/bin", f"{moved}/lib/pkgconfig", str(moved)], result
