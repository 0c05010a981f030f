//! `coverage.xml`, in the format of JaCoCo's reports. It has the counters of methods and classes.

use std::{collections::BTreeMap, io};

use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use crate::{
    code::{ClassCoverage, CodeCoverage},
    junit::legal,
};

const DOCTYPE: &str = r#"report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd""#;

type Xml = Writer<Vec<u8>>;

fn counter(xml: &mut Xml, kind: &str, covered: u64, all: u64) -> io::Result<()> {
    let (missed, covered) = ((all - covered).to_string(), covered.to_string());
    let counts = [("type", kind), ("missed", &missed), ("covered", &covered)];
    xml.create_element("counter").with_attributes(counts).write_empty().map(drop)
}

/// An element of this name, with what `inside` writes and then the counters of `classes`.
fn counted(
    xml: &mut Xml,
    (element, name): (&str, &str),
    classes: &[&ClassCoverage],
    inside: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let sum = |count: fn(&ClassCoverage) -> u64| classes.iter().map(|it| count(it)).sum();
    let written = xml
        .create_element(element)
        .with_attribute(("name", &*legal(name)))
        .write_inner_content(|xml| {
            inside(xml)?;
            counter(xml, "METHOD", sum(|it| it.covered), sum(|it| it.methods))?;
            counter(xml, "CLASS", sum(|it| it.covered.min(1)), classes.len() as u64)
        });
    written.map(drop)
}

fn class(xml: &mut Xml, class: &ClassCoverage) -> io::Result<()> {
    counted(xml, ("class", &class.name.replace('.', "/")), &[class], |xml| {
        for (method, ran) in &class.each {
            let method = legal(method);
            let (name, descriptor) = method.split_at(method.find('(').unwrap_or(0));
            let element = xml
                .create_element("method")
                .with_attributes([("name", name), ("desc", descriptor)]);
            element.write_inner_content(|xml| counter(xml, "METHOD", u64::from(*ran), 1))?;
        }
        Ok(())
    })
}

fn packages(xml: &mut Xml, build: &CodeCoverage) -> io::Result<()> {
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    for class in &build.classes {
        let package = class.name.rsplit_once('.').unwrap_or_default().0;
        packages.entry(package.replace('.', "/")).or_default().push(class);
    }
    packages.iter().try_for_each(|(name, classes)| {
        counted(xml, ("package", name), classes, |xml| {
            classes.iter().try_for_each(|it| class(xml, it))
        })
    })
}

/// With several builds, each is a group.
pub(crate) fn render(builds: &[CodeCoverage]) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new(Vec::new());
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), Some("yes"))))?;
    xml.write_event(Event::DocType(BytesText::from_escaped(DOCTYPE)))?;
    let all: Vec<_> = builds.iter().flat_map(|build| &build.classes).collect();
    match builds {
        [only] => counted(&mut xml, ("report", &only.package), &all, |xml| packages(xml, only)),
        _ => counted(&mut xml, ("report", "Tandem"), &all, |xml| {
            builds.iter().try_for_each(|build| {
                let classes: Vec<_> = build.classes.iter().collect();
                counted(xml, ("group", &build.package), &classes, |xml| packages(xml, build))
            })
        }),
    }?;
    Ok(xml.into_inner())
}
