"""The manual's links lead somewhere, and so do the paths that it and the code name."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]
FOLDERS = (
    "benchmarks cli cmake config deploy docs examples io proto python qa reco scheduler services sim tests".split()
)


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page: Path) -> list[tuple[Path, str]]:
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


class Manual(unittest.TestCase):
    def test_links_lead_to_a_file_and_a_heading(self) -> None:
        links = [(page, *link) for page in PAGES for link in links_of(page)]
        self.assertGreater(len(links), 100)
        broken = [
            f"{page}: {target}#{anchor}"
            for page, target, anchor in links
            if not target.exists() or (anchor and anchor not in anchors_of(target))
        ]
        self.assertEqual(broken, [])

    def test_the_index_names_every_page(self) -> None:
        index = ROOT / "docs/README.md"
        self.assertEqual({target for target, _ in links_of(index)} | {index}, set((ROOT / "docs").rglob("*.md")))

    def test_paths_in_the_manual_exist(self) -> None:
        paths = {path for page in PAGES for path in re.findall(r"`(\w+/[\w./-]+)`", prose_of(page))}
        ours = [path for path in paths if path.split("/")[0] in FOLDERS]
        self.assertGreater(len(ours), 20)
        self.assertEqual([path for path in ours if not (ROOT / path).exists()], [])

    def test_pages_that_the_code_names_exist(self) -> None:
        files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*") if file.is_file()]
        sources = [file for file in files if "__pycache__" not in file.parts]
        pages = {page.decode() for file in sources for page in re.findall(rb"docs/[\w/-]+\.md", file.read_bytes())}
        self.assertGreater(len(pages), 10)
        self.assertEqual([page for page in pages if not (ROOT / page).exists()], [])


if __name__ == "__main__":
    unittest.main()
