"""Skills and their folders: `client.skills`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from teamlore.client import requests
from teamlore.client.requests import Storing
from teamlore.client.skill_folders import SkillFolder, read_skill, write_skill
from teamlore.ids import is_asset_id
from teamlore.skill_finding import checked, only_id, skills_request
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.catalog_pb2 import GetAssetRequest
from teamlore.v1.collection_pb2 import ImportSkillRequest, ImportSkillResponse

if TYPE_CHECKING:
    from teamlore.v1.catalog_pb2_grpc import CatalogServiceAsyncStub, CatalogServiceStub
    from teamlore.v1.collection_pb2_grpc import CollectionServiceAsyncStub, CollectionServiceStub


def import_request(folder: SkillFolder, options: Storing) -> ImportSkillRequest:
    requests.check_keywords(options, Storing)
    return ImportSkillRequest(
        text=folder.text,
        resources=folder.resources,
        keep_resources=folder.is_alone,
        access=requests.access_of(options),
        scope=requests.scope(options),
    )


class Skills:
    def __init__(self, catalog: "CatalogServiceStub", collection: "CollectionServiceStub") -> None:
        self._catalog, self._collection = catalog, collection

    def import_folder(self, path: str | Path, **options: Unpack[Storing]) -> ImportSkillResponse:
        """Or a SKILL.md alone."""
        return self._collection.ImportSkill(import_request(read_skill(Path(path)), options))

    def all(self, name: str = "") -> list[Asset]:
        """Those that you may use, the newest first, without their files' data."""
        found: list[Asset] = []
        while True:
            page = self._collection.QueryAssets(skills_request(name, len(found)))
            found += page.assets
            if len(found) >= page.total or not page.assets:
                return found

    def get(self, skill: str, version: int = 0) -> Asset:
        """By id or name, with its files."""
        asset_id = skill if is_asset_id(skill) else only_id(self.all(skill) if skill.strip() else [])
        return checked(self._catalog.GetAsset(GetAssetRequest(id=asset_id, version=version)))

    def export(self, skill: str, to: str | Path, *, version: int = 0, overwrite: bool = False) -> Path:
        """Returns the folder that it made in `to`. Without `overwrite`, a file that differs is an error."""
        return write_skill(self.get(skill, version), Path(to), overwrite=overwrite)[0]


class AsyncSkills:
    def __init__(self, catalog: "CatalogServiceAsyncStub", collection: "CollectionServiceAsyncStub") -> None:
        self._catalog, self._collection = catalog, collection

    async def import_folder(self, path: str | Path, **options: Unpack[Storing]) -> ImportSkillResponse:
        folder = await asyncio.to_thread(read_skill, Path(path))
        return await self._collection.ImportSkill(import_request(folder, options))

    async def all(self, name: str = "") -> list[Asset]:
        found: list[Asset] = []
        while True:
            page = await self._collection.QueryAssets(skills_request(name, len(found)))
            found += page.assets
            if len(found) >= page.total or not page.assets:
                return found

    async def get(self, skill: str, version: int = 0) -> Asset:
        asset_id = skill if is_asset_id(skill) else only_id(await self.all(skill) if skill.strip() else [])
        return checked(await self._catalog.GetAsset(GetAssetRequest(id=asset_id, version=version)))

    async def export(self, skill: str, to: str | Path, *, version: int = 0, overwrite: bool = False) -> Path:
        found = await self.get(skill, version)
        return (await asyncio.to_thread(write_skill, found, Path(to), overwrite=overwrite))[0]
