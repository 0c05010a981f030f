//! Spans, as a collector that is not ours receives them.

use std::{collections::HashMap, net::TcpStream, process::Command};

use anyhow::{Context, Result};
use rustix::process::Signal;
use tandem_tests::{Devices, Farm, Process, TALLY, free_port, tools};

#[derive(Debug, Default, Clone)]
struct Span {
    service: String,
    name: String,
    trace: String,
    parent: String,
}

/// The spans in the collector's detailed log, by id.
fn spans(log: &str) -> HashMap<String, Span> {
    let (mut spans, mut span, mut id) = (HashMap::new(), Span::default(), String::new());
    for line in log.lines() {
        let Some((key, value)) = line.split_once(':') else { continue };
        let value = value.trim().to_owned();
        match key.trim().trim_start_matches("-> ") {
            "service.name" => span.service = value,
            "Trace ID" => span.trace = value,
            "Parent ID" => span.parent = value,
            "ID" => id = value,
            "Name" if !id.is_empty() => {
                spans.insert(std::mem::take(&mut id), Span { name: value, ..span.clone() });
            }
            _ => {}
        }
    }
    spans
}

/// A span and its ancestors, as far as they have arrived.
fn lineage<'a>(spans: &'a HashMap<String, Span>, span: &'a Span) -> Vec<&'a Span> {
    std::iter::successors(Some(span), |span| spans.get(&span.parent)).collect()
}

/// A collector, and its addresses for gRPC and for HTTP.
fn collector() -> Result<(Process, String, String)> {
    let (grpc, http) =
        (format!("127.0.0.1:{}", free_port()?), format!("127.0.0.1:{}", free_port()?));
    let mut rotel = Command::new(tools().join("otlp/rotel"));
    rotel.env_clear().args(["start", "--otlp-grpc-endpoint", &grpc, "--otlp-http-endpoint", &http]);
    rotel.args([
        "--exporter",
        "blackhole",
        "--debug-log",
        "traces",
        "--debug-log-verbosity",
        "detailed",
    ]);
    let mut collector = Process::spawn(&mut rotel).context("run tests/tools/otlp.sh")?;
    collector.wait_until("its port", |_| TcpStream::connect(&grpc).ok())?;
    Ok((collector, grpc, http))
}

#[test]
fn the_standard_variables_name_the_receiver_and_the_service_or_turn_export_off() -> Result<()> {
    let ((mut collector, grpc, http), farm) = (collector()?, Farm::start(&[])?);
    let endpoint = format!("OTEL_EXPORTER_OTLP_ENDPOINT=http://{grpc}");
    let cases = [
        ("off", format!("{endpoint} OTEL_SDK_DISABLED=true")),
        ("grpc", endpoint),
        ("traces", format!("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://{grpc}")),
        (
            "http",
            format!(
                "OTEL_EXPORTER_OTLP_ENDPOINT=http://{http} OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
            ),
        ),
        ("bare", format!("TANDEM_OTLP_ENDPOINT={grpc}")),
    ];
    for (name, variables) in &cases {
        let mut submit = farm.command(&["submit", "--package", TALLY]);
        submit.envs(variables.split(' ').filter_map(|it| it.split_once('=')));
        Process::run(submit.env("OTEL_SERVICE_NAME", name))?.expect_code(0)?;
    }
    let has = |collector: &Process, name| collector.stdout().contains(&format!("Str({name})"));
    for (name, _) in &cases[1..] {
        collector.wait_until(name, |collector| has(collector, name).then_some(()))?;
    }
    assert!(!has(&collector, &cases[0].0));
    Ok(())
}

#[test]
fn one_trace_leads_from_the_submission_to_the_device_call() -> Result<()> {
    let (mut collector, grpc, _) = collector()?;
    let mut farm =
        Farm::of(1, &[], vec![("TANDEM_OTLP_ENDPOINT".into(), format!("http://{grpc}"))])?;
    let devices = Devices::changed(2, |device| device.fixed = true)?;
    let mut agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let id = farm.submit(&format!("runs = 1\nevents = 6\napp.package = '{TALLY}'"))?;
    farm.finish(&id, 0)?;
    for process in [&mut agent, &mut farm.coordinators[0].process] {
        process.signal(Signal::TERM)?;
        process.wait()?.expect_code(0)?;
    }

    collector.wait_until("a whole trace", |collector| {
        let spans = spans(&collector.stdout());
        let whole = spans.values().filter(|span| span.name == "device_call").any(|call| {
            let line = lineage(&spans, call);
            let mut services: Vec<_> = line.iter().map(|span| span.service.as_str()).collect();
            services.dedup();
            services == ["Str(tandem-agent)", "Str(tandem-coordinator)", "Str(tandem)"]
                && line.iter().all(|span| span.trace == call.trace)
                && line.last().is_some_and(|root| root.name == "submit")
        });
        whole.then_some(())
    })
}
