//! What one file of a folder holds, by its tables.

use hsaco_container::{Bundle, Found, Origin, Row, Search};
use hsaco_io::{Kind, Region};

use crate::loose::{LooseCode, rows_of, serves};
use crate::{Error, Prune, plan};

pub(super) enum Holding {
    Nothing,
    Loose(LooseCode),
    /// What `Job::plan` is to look at. It has one row for each target, and none if it is a package or a static archive.
    Library(Vec<Row>),
    /// It stays as it is, with a warning if there is a reason for one.
    Left {
        why: Option<String>,
    },
}

impl Holding {
    /// The code that shows a GPU to be one that the install is for.
    pub fn rows(&self) -> &[Row] {
        match self {
            Self::Loose(code) => code.rows(),
            Self::Library(rows) => rows,
            Self::Nothing | Self::Left { .. } => &[],
        }
    }
}

/// Fails where the whole job must be refused.
pub(super) fn file(prune: &Prune, origin: &Origin) -> Result<Holding, Error> {
    let file = Region::open(&origin.path).map_err(Error::io(&origin.path))?;
    let kind = file.kind().map_err(Error::io(&origin.path))?;
    match read(prune, origin, &file, kind) {
        Ok((holding, bundles)) => {
            if prune.compress && !prune.force {
                plan::check_compression(origin, &file, &bundles, &prune.keep)?;
            }
            Ok(holding)
        }
        Err(damage) => Ok(Holding::Left { why: Some(format!("{damage}; it is left as it is")) }),
    }
}

/// With the bundles of a library.
fn read(prune: &Prune, origin: &Origin, file: &Region, kind: Kind) -> Found<(Holding, Vec<Bundle>)> {
    let search = Search::within(origin.clone(), file.clone());
    let holding = match kind {
        _ if !kind.may_hold_code() => Holding::Nothing,
        Kind::HostElf | Kind::Pe => {
            let bundles = search.collect::<Found<Vec<_>>>()?;
            return Ok((library(prune, origin, &bundles)?, bundles));
        }
        // One member that is damaged does not stop the others.
        Kind::Zip => Holding::Library(distinct_rows(search.flatten().flat_map(|it| rows_in(&it).unwrap_or_default()))),
        _ => LooseCode::read(origin, file)?.map_or(Holding::Library(Vec::new()), Holding::Loose),
    };
    Ok((holding, Vec::new()))
}

fn library(prune: &Prune, origin: &Origin, bundles: &[Bundle]) -> Found<Holding> {
    let rows = distinct_rows(bundles.iter().map(rows_in).collect::<Found<Vec<_>>>()?.into_iter().flatten());
    Ok(match bundles.first() {
        None => Holding::Nothing,
        // Its archives are files of their own.
        Some(first) if first.split().is_some() => {
            let why = format!("{origin}: its kpack archives have no code for the GPUs that are kept");
            Holding::Left { why: (!serves(&rows, &prune.keep)).then_some(why) }
        }
        Some(_) => Holding::Library(rows),
    })
}

/// What a library carries as plain data is left out: the runtime's own has code for every GPU.
fn rows_in(bundle: &Bundle) -> Found<Vec<Row>> {
    if bundle.host.is_some() && bundle.section.is_none() { Ok(Vec::new()) } else { rows_of(bundle) }
}

fn distinct_rows(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let mut seen = std::collections::BTreeSet::new();
    rows.filter(|row| row.is_for_amdgpu() && seen.insert(row.target.clone())).collect()
}
