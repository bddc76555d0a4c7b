//! Container images, as `docker save` writes them and in OCI's layout: which layers each has, and in which order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hsaco_io::{Fault, Kind, Region, Spool, invalid};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Item, Node, Outlet, codec, joined_path, layers, split_path};
use crate::Origin;
use crate::archive::Member;
use crate::limits::{IMAGE_PARTS, MANIFEST_SIZE};

const DOCKER_MANIFEST: &str = "manifest.json";
const OCI_INDEX: &str = "index.json";
const OCI_MARK: &str = "oci-layout";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerImage {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

/// An index, which has `manifests`, or a manifest, which has `layers`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OciList {
    #[expect(dead_code, reason = "it tells this from other JSON")]
    schema_version: u32,
    manifests: Option<Vec<Descriptor>>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
}

impl Descriptor {
    fn path(&self) -> String {
        format!("blobs/{}", self.digest.replacen(':', "/", 1))
    }
}

struct Image {
    name: String,
    /// From the top of the layout, the lowest first.
    layers: Vec<String>,
}

/// The files of an image, by their paths from its top.
type Files<'a> = &'a dyn Fn(&str) -> Result<Option<Region>, Fault>;

pub(crate) fn is_image_folder(folder: &Path) -> bool {
    folder.join(OCI_MARK).is_file() && folder.join(OCI_INDEX).is_file()
}

pub(super) fn read_folder(origin: &Origin, outlet: &mut Outlet) -> Result<(), Fault> {
    let files: Files = &|path| {
        // This drops any `..`, so no manifest leads out of the folder.
        let path = origin.path.join(joined_path("", path)?);
        Ok(if path.is_file() { Some(Region::open(&path)?) } else { None })
    };
    let images = images(files)?.ok_or_else(|| invalid!("its {OCI_INDEX} is not that of an image"))?;
    read_images(origin, &images, files, outlet)
}

/// Whether a tarball's member has a name that an image's parts have.
pub(super) fn may_be_part(item: &Item) -> bool {
    let (folder, name) = split_path(&item.name);
    match &item.node {
        Node::File(data) if is_list(name) => data.size() <= MANIFEST_SIZE,
        Node::File(_) | Node::Symlink(_) | Node::HardLink(_) => {
            let stem = name.split_once(".tar").map_or(name, |(stem, _)| stem);
            is_digest(stem) || stem == "layer" && is_digest(split_path(folder).1)
        }
        _ => false,
    }
}

fn is_list(name: &str) -> bool {
    [DOCKER_MANIFEST, OCI_INDEX].contains(&name)
}

fn is_digest(name: &str) -> bool {
    let digits = name.strip_prefix("sha256:").unwrap_or(name);
    digits.len() >= 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The members of a tarball that could belong to an image.
#[derive(Default)]
pub(super) struct Parts {
    files: BTreeMap<String, Region>,
    /// Docker stores a layer once, and links to it.
    links: BTreeMap<String, String>,
    spool: Spool,
}

impl Parts {
    pub fn add(&mut self, Item { name, node }: Item) -> Result<(), Fault> {
        match node {
            Node::File(data) => _ = self.files.insert(name, self.spool.keep_out_of_memory(data.unpack_if(|_| true)?)?),
            Node::Symlink(target) => _ = self.links.insert(name.clone(), joined_path(split_path(&name).0, &target)?),
            Node::HardLink(target) => _ = self.links.insert(name, target),
            Node::Folder | Node::Special => {}
        }
        Ok(())
    }

    fn get(&self, top: &str, path: &str) -> Result<Option<Region>, Fault> {
        let path = joined_path(top, path)?;
        Ok(self.files.get(self.links.get(&path).unwrap_or(&path)).cloned())
    }

    /// Sends the files of each image, and then the parts that belong to none.
    pub fn read(self, origin: &Origin, outlet: &mut Outlet) -> Result<(), Fault> {
        let lists = self.files.keys().map(|path| split_path(path)).filter(|(_, name)| is_list(name));
        let mut image_tops = Vec::new();
        for top in lists.map(|(top, _)| top).collect::<BTreeSet<_>>() {
            let files: Files = &|path| self.get(top, path);
            let origin = if top.is_empty() { origin.clone() } else { origin.member(top) };
            match images(files).transpose() {
                None => continue,
                Some(images) => {
                    if let Err(fault) = images.and_then(|images| read_images(&origin, &images, files, outlet)) {
                        outlet.send(Err(origin.unreadable(fault)))?;
                    }
                }
            }
            image_tops.push(Path::new(top));
        }
        for (name, file) in &self.files {
            if !image_tops.iter().any(|top| Path::new(name).starts_with(top)) {
                outlet.send(Ok(Member::plain(origin.member(name), file.clone())))?;
            }
        }
        Ok(())
    }
}

/// `None` if the files are no image. Docker's list comes first: where there are both, it has the images that are whole.
fn images(files: Files) -> Result<Option<Vec<Image>>, Fault> {
    if let Some(Ok(listed)) = json::<Vec<DockerImage>>(files, DOCKER_MANIFEST)?
        && !listed.is_empty()
    {
        let mut images = Vec::new();
        for DockerImage { config, repo_tags, layers } in listed {
            images.push(Image { name: repo_tags.into_iter().flatten().next().unwrap_or(config), layers });
        }
        return Ok(Some(images));
    }
    match json::<OciList>(files, OCI_INDEX)? {
        Some(Ok(OciList { manifests: Some(manifests), .. })) => oci_images(files, manifests).map(Some),
        _ => Ok(None),
    }
}

/// `None` if there is no such file.
fn json<T: DeserializeOwned>(files: Files, path: &str) -> Result<Option<serde_json::Result<T>>, Fault> {
    let Some(file) = files(path)? else { return Ok(None) };
    if file.size() > MANIFEST_SIZE {
        return Err(invalid!("{path} has {} bytes, and the limit for a manifest is {MANIFEST_SIZE}", file.size()));
    }
    Ok(Some(file.with_bytes(|bytes| serde_json::from_slice(bytes))?))
}

/// An index can name others. It may also name the images for platforms that were not saved.
fn oci_images(files: Files, mut waiting: Vec<Descriptor>) -> Result<Vec<Image>, Fault> {
    let (mut images, mut seen) = (Vec::new(), BTreeSet::new());
    waiting.reverse();
    while let Some(descriptor) = waiting.pop() {
        let path = descriptor.path();
        if !seen.insert(path.clone()) {
            continue;
        }
        let Some(list) = json::<OciList>(files, &path)? else { continue };
        let list = list.map_err(|error| invalid!("the image's manifest {path} cannot be read: {error}"))?;
        waiting.extend(list.manifests.into_iter().flatten().rev());
        if let Some(layers) = list.layers {
            check_parts(layers.len())?;
            images.push(Image { name: descriptor.digest, layers: layers.iter().map(Descriptor::path).collect() });
        }
        check_parts(seen.len() + waiting.len())?;
    }
    if images.is_empty() {
        Err(invalid!("the image has none of the manifests that its index names"))
    } else {
        Ok(images)
    }
}

fn check_parts(count: usize) -> Result<(), Fault> {
    if count > IMAGE_PARTS {
        return Err(invalid!("the image has {count} layers or manifests, and the limit is {IMAGE_PARTS}"));
    }
    Ok(())
}

fn read_images(origin: &Origin, images: &[Image], files: Files, outlet: &mut Outlet) -> Result<(), Fault> {
    check_parts(images.iter().map(|image| image.layers.len()).sum())?;
    let mut file_systems = Vec::new();
    for image in images {
        let mut tarballs = Vec::new();
        for path in &image.layers {
            let layer = files(path)?.ok_or_else(|| invalid!("the image lacks its layer {path}"))?;
            // Registries also hold single files in this way, and a build adds statements about itself.
            match codec::kind_inside(&layer) {
                Ok(Kind::Tar) => tarballs.push(path.as_str()),
                _ => outlet.send(Ok(Member::plain(origin.member(path), layer)))?,
            }
        }
        if !tarballs.is_empty() && !file_systems.iter().any(|(_, other)| *other == tarballs) {
            file_systems.push((&image.name, tarballs));
        }
    }
    for (name, tarballs) in &file_systems {
        let origin = if file_systems.len() > 1 { origin.member(name) } else { origin.clone() };
        let (mut upper, mut seen) = (layers::Upper::default(), BTreeSet::new());
        // A layer that comes again higher up has hidden all of itself.
        for path in tarballs.iter().rev().filter(|&path| seen.insert(path)) {
            let Some(layer) = files(path)? else { continue };
            let outcome = upper.add_below(&layer, &mut |item| outlet.send(item.into_member(&origin)));
            layer.verify()?;
            // Without all of it, what it hides in the lower ones is not known.
            outcome.map_err(|fault| invalid!("layer {path}, and those below it: {fault}"))?;
        }
    }
    Ok(())
}
