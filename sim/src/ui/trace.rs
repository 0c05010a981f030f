//! The stack traces of simulated crashes.

use super::EffectKind;
use crate::app::machine::Exception;

const MAIN_THREAD: [&str; 6] = [
    "android.os.Handler.handleCallback(Handler.java:938)",
    "android.os.Handler.dispatchMessage(Handler.java:99)",
    "android.os.Looper.loop(Looper.java:223)",
    "android.app.ActivityThread.main(ActivityThread.java:7656)",
    "java.lang.reflect.Method.invoke(Native Method)",
    "com.android.internal.os.ZygoteInit.main(ZygoteInit.java:947)",
];

const CALLERS_OF_ON_CREATE: [&str; 3] = [
    "android.app.Activity.performCreate(Activity.java:8000)",
    "android.app.Instrumentation.callActivityOnCreate(Instrumentation.java:1309)",
    "android.app.ActivityThread.performLaunchActivity(ActivityThread.java:3422)",
];

const LAUNCH: [&str; 3] = [
    "android.app.ActivityThread.performLaunchActivity(ActivityThread.java:3449)",
    "android.app.ActivityThread.handleLaunchActivity(ActivityThread.java:3601)",
    "android.app.ActivityThread$H.handleMessage(ActivityThread.java:2066)",
];

const WORKER_THREAD: [&str; 3] = [
    "java.util.concurrent.ThreadPoolExecutor.runWorker(ThreadPoolExecutor.java:1167)",
    "java.util.concurrent.ThreadPoolExecutor$Worker.run(ThreadPoolExecutor.java:641)",
    "java.lang.Thread.run(Thread.java:923)",
];

/// `class` is the app's class on whose behalf the script ran.
pub(super) fn java_crash(package: &str, class: &str, exception: Exception) -> EffectKind {
    let launching = exception.in_on_create && exception.thread.is_none();
    let entry = format!("{class}.{}", if launching { "onCreate" } else { "run" });
    let place = exception.place.map_or(entry.clone(), |place| format!("{package}.{place}"));
    let heading = format!("{}: {}", exception.class, exception.message);
    let mut trace: Vec<_> = heading.lines().map(str::to_owned).chain([own_frame(&place)]).collect();
    let at = |frame: &&str| format!("\tat {frame}");
    if launching {
        let outer = LAUNCH.iter().chain(&MAIN_THREAD[1..]);
        trace.extend((place != entry).then(|| own_frame(&entry)));
        trace.extend(CALLERS_OF_ON_CREATE.iter().map(at));
        trace.push(format!("\t... {} more", outer.clone().count() - 1));
        trace[0].insert_str(0, "Caused by: ");
        let wrapper = format!(
            "java.lang.RuntimeException: Unable to start activity \
             ComponentInfo{{{package}/{class}}}: {heading}"
        );
        trace.splice(..0, wrapper.lines().map(str::to_owned).chain(outer.map(at)));
    } else {
        let callers: &[&str] =
            if exception.thread.is_some() { &WORKER_THREAD } else { &MAIN_THREAD };
        trace.extend(callers.iter().map(at));
    }
    EffectKind::JavaCrash {
        thread: exception.thread.unwrap_or("main".into()),
        trace,
        exception: exception.class,
        message: exception.message,
    }
}

fn own_frame(place: &str) -> String {
    let file = place.rsplit('.').nth(1).unwrap_or_default();
    let line = 20 + place.bytes().map(usize::from).sum::<usize>() % 300;
    format!("\tat {place}({file}.java:{line})")
}

pub(super) fn native_crash(package: &str, library: &str, symbol: &str) -> EffectKind {
    let frames = vec![
        format!("/data/app/{package}-1/lib/x86_64/{library} ({symbol}+52)"),
        "/apex/com.android.art/lib64/libart.so (art_quick_generic_jni_trampoline+215)".into(),
    ];
    // A thread's name holds 15 characters, and Android keeps the end of the process name.
    let thread = package.chars().skip(package.chars().count().saturating_sub(15)).collect();
    EffectKind::NativeCrash { thread, frames }
}
