//! `pm install` and install sessions.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{Call, Reply};
use crate::android::files::CAPACITY;
use crate::android::packages::{InstallOptions, Session};
use crate::android::{apk, hosting};
use crate::jvm::{JvmApp, JvmError};
use crate::{Fault, Operation};

const MAX_SESSIONS: usize = 1024;

pub(super) async fn run(call: &Call<'_>, verb: &str, arguments: &[&str]) -> Option<Reply> {
    let api = call.device.api();
    let (mut options, mut size, mut operands) = (InstallOptions::default(), None, Vec::new());
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        match argument {
            "-r" => options.replace = true,
            "-t" => options.allow_test = true,
            "-d" => options.downgrade = true,
            "-g" => options.grant = true,
            "--bypass-low-target-sdk-block" if api >= 34 => options.allow_old_target = true,
            "-S" => size = Some(arguments.next()?.parse::<usize>().ok()?),
            _ if argument.len() > 1 && argument.starts_with('-') => {
                return Some(Reply::exception(
                    api,
                    verb,
                    &format!("java.lang.IllegalArgumentException: Unknown option {argument}"),
                ));
            }
            _ => operands.push(argument),
        }
    }
    if size > Some(CAPACITY) {
        return Some(failure("INSTALL_FAILED_INSUFFICIENT_STORAGE"));
    }
    let no_session = |id: &str| {
        Reply::exception(
            api,
            verb,
            &format!("java.lang.SecurityException: Caller has no access to session {id}"),
        )
    };
    Some(match (verb, &operands[..]) {
        ("install", [] | [_]) => match receive(call, size, operands.first()).await? {
            Ok(data) => {
                commit(
                    call,
                    Session {
                        options,
                        files: [("base.apk".to_owned(), apk::read(&data, api))].into(),
                    },
                )
                .await
            }
            Err(reply) => reply,
        },
        ("install-create", []) => {
            let android = &mut *call.device.android();
            (android.install_sessions.len() < MAX_SESSIONS).then_some(())?;
            let id = 1_500_000_000 + android.new_id();
            android.install_sessions.insert(id, Session { options, files: BTreeMap::new() });
            Reply::line(format!("Success: created install session [{id}]"))
        }
        ("install-write", [id, name, source @ ..]) => {
            match receive(call, size, source.first()).await? {
                Ok(data) => {
                    let manifest = apk::read(&data, api);
                    let android = &mut *call.device.android();
                    let Some(session) = android.install_sessions.get_mut(&id.parse().ok()?) else {
                        return Some(no_session(id));
                    };
                    session.files.insert((*name).to_owned(), manifest);
                    Reply::line(format!("Success: streamed {} bytes", data.len()))
                }
                Err(reply) => reply,
            }
        }
        ("install-commit" | "install-abandon", [id]) => {
            let session = call.device.android().install_sessions.remove(&id.parse().ok()?);
            match session {
                Some(session) if verb == "install-commit" => commit(call, session).await,
                Some(_) => Reply::line("Success"),
                None => no_session(id),
            }
        }
        _ => return None,
    })
}

/// An APK's bytes, from a file or from standard input.
async fn receive(
    call: &Call<'_>,
    size: Option<usize>,
    path: Option<&&str>,
) -> Option<Result<Bytes, Reply>> {
    let Some(path) = path.filter(|path| **path != "-") else {
        return Some(Ok(call.stdio.stdin.up_to(size?).await.into()));
    };
    let data = call.device.android().files.read(&call.path(path), call.root);
    Some(data.map_err(|_| Reply::error(255, format!("Error: Unable to open file: {path}"))))
}

async fn commit(call: &Call<'_>, session: Session) -> Reply {
    call.spend(Operation::Install).await;
    if call.device.struck_by(Fault::InstallFails) {
        return failure("INSTALL_FAILED_INTERNAL_ERROR: Session relinquished");
    }
    let code = match translate(call, &session).await {
        Ok(code) => code,
        Err(error) => return failure(&hosting::install_failure(&error)),
    };
    match call.device.android().install(session, code) {
        Ok(()) if call.device.suffers(Fault::InstallWarning) => {
            Reply::line("\tpkg: /data/local/tmp/app.apk\nSuccess")
        }
        Ok(()) => Reply::line("Success"),
        Err(reason) => failure(&reason),
    }
}

/// The session's code, if the device runs it. The device stays free while this takes its time.
async fn translate(call: &Call<'_>, session: &Session) -> Result<Option<JvmApp>, JvmError> {
    let Some(runtime) = call.device.config.jvm.clone() else { return Ok(None) };
    let Some(apks) = call.device.android().code_to_host(session) else { return Ok(None) };
    let translated = tokio::task::spawn_blocking(move || JvmApp::install(runtime, &apks)).await;
    translated.unwrap_or_else(|error| Err(JvmError::Failed(error.to_string()))).map(Some)
}

fn failure(reason: &str) -> Reply {
    Reply::line(format!("Failure [{reason}]")).with_status(1)
}
