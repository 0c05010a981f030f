//! What the activity and window managers say of the screen.

use super::Reply;
use crate::android::{Android, identity, short_component};
use crate::ui::{DENSITY, HEIGHT, LAUNCHER, TaskInfo, WIDTH};

const RIGHT_TO_LEFT: [&str; 6] = ["ar", "fa", "he", "iw", "ps", "ur"];

fn is_home(task: &TaskInfo) -> bool {
    task.package == LAUNCHER
}

fn record(android: &Android, package: &str, class: &str, task: u32) -> String {
    let stray_brace = if android.api == 33 { "}" } else { "" };
    let hash = identity(&format!("{class}{task}"));
    let hash = if android.api >= 35 { hash.to_string() } else { format!("{hash:x}") };
    format!("ActivityRecord{{{hash} u0 {}{stray_brace} t{task}}}", short_component(package, class))
}

fn resumed_record(android: &Android) -> String {
    let (package, class) = android.display.resumed();
    let task = android
        .display
        .tasks()
        .iter()
        .find(|task| task.package == package)
        .map_or(0, |task| task.id);
    record(android, &package, &class, task)
}

/// The qualifiers that `Configuration` and `am get-config` share, from the layout direction to night mode.
fn qualifiers(android: &Android) -> (&'static str, String, &'static str) {
    let environment = android.environment();
    let (width, height) = android.screen_size();
    let [smallest, width_dp, height_dp] =
        [WIDTH, width, height].map(|pixels| pixels * 160 / environment.density);
    let language = environment.locale.split('-').next().unwrap_or_default();
    (
        if RIGHT_TO_LEFT.contains(&language) { "ldrtl" } else { "ldltr" },
        format!("sw{smallest}dp w{width_dp}dp h{height_dp}dp"),
        if width > height { "land" } else { "port" },
    )
}

fn configuration(android: &Android, rotation: u8) -> String {
    let environment = android.environment();
    let (direction, sizes, orientation) = qualifiers(android);
    let (width, height) = android.screen_size();
    let window = match android.api {
        ..=27 => String::new(),
        _ => format!(
            " winConfig={{ mBounds=Rect(0, 0 - {width}, {height}) mWindowingMode=fullscreen \
             mActivityType=undefined mRotation=ROTATION_{}}}",
            90 * u32::from(rotation)
        ),
    };
    format!(
        "{{{:?} 310mcc260mnc [{}] {direction} {sizes} {}dpi nrml long {orientation}{} finger \
         -keyb/v/h -nav/h{window} s.6}}",
        environment.font_scale,
        environment.locale.replace('-', "_"),
        environment.density,
        if environment.night { " night" } else { "" },
    )
}

/// `am get-config`.
pub(super) fn resource_qualifiers(android: &Android) -> Reply {
    let environment = android.environment();
    let (direction, sizes, orientation) = qualifiers(android);
    let locale = match environment.locale.split('-').collect::<Vec<_>>()[..] {
        [language] => language.to_owned(),
        [language, region] if region.len() == 2 => format!("{language}-r{region}"),
        ref parts => format!("b+{}", parts.join("+")),
    };
    Reply::line(format!(
        "config: mcc310-mnc260-{locale}-{direction}-{}-normal-long-notround-{orientation}-{}-\
         {}dpi-finger-keysexposed-nokeys-navhidden-nonav-v{}\nabi: {}",
        sizes.replace(' ', "-"),
        if environment.night { "night" } else { "notnight" },
        environment.density,
        android.api,
        android.property("ro.product.cpu.abilist"),
    ))
}

fn windowing_mode(android: &Android, task: &TaskInfo) -> &'static str {
    match (task.split, android.api) {
        (false, _) => "fullscreen",
        (true, ..=30) => "split-screen-primary",
        (true, _) => "multi-window",
    }
}

/// Up to API 27 a stack's id says its kind: 0 home, 1 full screen, 3 docked.
fn stack_id(android: &Android, task: &TaskInfo) -> u32 {
    match android.api {
        _ if is_home(task) => 0,
        ..=27 if task.split => 3,
        ..=27 => 1,
        _ => task.id,
    }
}

/// `am stack list`.
pub(super) fn stacks(android: &Android) -> Reply {
    let resumed = android.display.resumed().0;
    let stack = |task: &TaskInfo| {
        let (width, height) = match android.screen_size() {
            (width, height) if task.split && width > height => (width / 2, height),
            (width, height) if task.split => (width, height / 2),
            whole => whole,
        };
        let component = |class: Option<&String>| {
            format!("{}/{}", task.package, class.map_or("", String::as_str))
        };
        let mode = match android.api {
            ..=27 => String::new(),
            _ => format!(
                " configuration={{ winConfig={{ mWindowingMode={} }} }}\n",
                windowing_mode(android, task)
            ),
        };
        format!(
            "{} id={} bounds=[0,0][{width},{height}] displayId=0 userId=0\n\
             {mode}  taskId={}: {} bounds=[0,0][{width},{height}] userId=0 visible={} \
             topActivity=ComponentInfo{{{}}}\n",
            if android.api >= 31 { "RootTask" } else { "Stack" },
            stack_id(android, task),
            task.id,
            component(task.activities.last()),
            task.split || task.package == resumed,
            component(task.activities.first()),
        )
    };
    Reply::lines(android.display.tasks().iter().map(stack))
}

pub(super) fn activity(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    Some(match arguments {
        ["activities" | "a"] => Reply::lines(activities(android)),
        ["processes" | "p"] => Reply::line(format!(
            "ACTIVITY MANAGER RUNNING PROCESSES (dumpsys activity processes)\n  \
             mGlobalConfiguration: {}\n{}  mProcessesReady=true mSystemReady=true mBooted=true",
            configuration(android, android.display.rotation()),
            if android.environment().always_finish {
                "  mAlwaysFinishActivities=true\n"
            } else {
                ""
            },
        )),
        ["services" | "s"] => Reply::line("ACTIVITY MANAGER SERVICES (dumpsys activity services)"),
        ["top"] => {
            let (package, class) = android.display.resumed();
            let pid = android
                .display
                .pid(&package)
                .map_or("(not running)".to_owned(), |pid| pid.to_string());
            Reply::line(format!(
                "TASK {package} id=1 userId=0\n  ACTIVITY {} {:x} pid={pid}",
                short_component(&package, &class),
                identity(&class)
            ))
        }
        ["service", "SystemUIService", "WMShell", words @ ..] => window_shell(android, words)?,
        _ => return None,
    })
}

fn activities(android: &Android) -> Vec<String> {
    let api = android.api;
    let resumed = android.display.resumed().0;
    let global = configuration(android, android.display.rotation());
    let reported =
        if api >= 26 { "mLastReportedConfigurations:\n        mGlobalConfig=" } else { "config=" };
    let mut lines = vec![
        "ACTIVITY MANAGER ACTIVITIES (dumpsys activity activities)\n\
        Display #0 (activities from top to bottom):"
            .to_owned(),
    ];
    for task in &android.display.tasks() {
        let (id, package, count) = (task.id, &task.package, task.activities.len());
        let (mode, stack, hash) =
            (windowing_mode(android, task), stack_id(android, task), identity(package));
        let kind = if is_home(task) { "home" } else { "standard" };
        let (uid, visible) = (android.uid(package), task.split || *package == resumed);
        lines.extend(match api {
            ..=27 => Some(format!("  Stack #{stack}:\n  mFullscreen={}", !task.split)),
            28..=30 => Some(format!("  Stack #{stack}: type={kind} mode={mode}")),
            _ => None,
        });
        lines.push(match api {
            ..=29 => format!(
                "    Task id #{id}\n    \
                * TaskRecord{{{hash:x} #{id} A={package} U=0 StackId={stack} sz={count}}}"
            ),
            30 => format!(
                "    * Task{{{hash:x} #{id} visible={visible} type={kind} mode={mode} \
                translucent=false A={uid}:{package} U=0 StackId={stack} sz={count}}}"
            ),
            _ => format!(
                "  * Task{{{hash:x} #{id} type={kind} A={uid}:{package} U=0 \
                visible={visible} visibleRequested={visible} mode={mode} translucent=false \
                sz={count}}}"
            ),
        });
        if *package == resumed {
            let label = if api >= 33 { "topResumedActivity=" } else { "mResumedActivity: " };
            lines.push(format!("    {label}{}", resumed_record(android)));
        }
        for (depth, class) in task.activities.iter().enumerate() {
            lines.push(format!(
                "    * Hist {}#{}: {}\n      packageName={package} processName={package}\n      \
                 {reported}{global}\n      state={}",
                if api >= 33 { " " } else { "" },
                count - depth - 1,
                record(android, package, class, id),
                if depth == 0 && *package == resumed { "RESUMED" } else { "STOPPED" },
            ));
        }
        lines.push(String::new());
    }
    lines.extend(android.stopping.iter().filter(|it| android.now < it.until).map(|it| {
        format!(
            "    * Hist #0: {}\n      state=DESTROYING",
            record(android, &it.package, &it.class, 1)
        )
    }));
    let label = match api {
        ..=25 => "mFocusedActivity: ",
        29 => "ResumedActivity:",
        _ => "ResumedActivity: ",
    };
    lines.push(format!("  {label}{}", resumed_record(android)));
    lines
}

fn window_shell(android: &mut Android, words: &[&str]) -> Option<Reply> {
    if words == ["help"] {
        let exit = if android.api >= 35 { "\n    exitSplitScreen <taskId>" } else { "" };
        return Some(Reply::line(format!(
            "Window Manager Shell commands:\n    moveToSideStage <taskId> <SideStagePosition>\n    \
             removeFromSideStage <taskId>{exit}"
        )));
    }
    let words = match (android.api, words) {
        (34.., ["splitscreen", rest @ ..]) => rest,
        (31..=33, _) => words,
        _ => &[],
    };
    let tasks = android.display.tasks();
    let is_split = |id: &str| tasks.iter().any(|task| task.split && id.parse() == Ok(task.id));
    match *words {
        ["moveToSideStage", task] | ["moveToSideStage", task, "0" | "1"] => {
            let id = task.parse().ok()?;
            let other_half = tasks.first().is_some_and(|front| front.id != id && !is_home(front));
            if android.api < 34 || other_half {
                android.display.enter_split_screen(android.now, id);
            }
        }
        // From Android 14 this only moves the task to the other half.
        ["removeFromSideStage", task] if is_split(task) && android.api < 34 => {
            android.display.leave_split_screen(android.now)
        }
        ["exitSplitScreen", task] if is_split(task) && android.api >= 35 => {
            android.display.leave_split_screen(android.now)
        }
        _ => {}
    }
    Some(Reply::line(
        "SERVICE com.android.systemui/.SystemUIService 4c1e2d7 pid=812 user=0\n  Client:",
    ))
}

pub(super) fn window(android: &Android, arguments: &[&str]) -> Option<Reply> {
    let title =
        if android.keyguard { "NotificationShade".to_owned() } else { android.display.focus() };
    let window = format!("Window{{{:x} u0 {title}}}", identity(&title));
    let app = match android.api {
        ..=29 => {
            format!("AppWindowToken{{a7b3645 token=Token{{7c266bc {}}}}}", resumed_record(android))
        }
        _ => resumed_record(android),
    };
    let focus = format!(
        "  mCurrentFocus={}\n  mFocusedApp={app}\n",
        if title.is_empty() { "null" } else { &window }
    );
    let rotation = android.display.rotation();
    let (width, height) = android.screen_size();
    let (in_displays, in_windows) = match android.api {
        ..=28 => (String::new(), format!("{focus}  mRotation={rotation} mAltOrientation=false\n")),
        _ => (
            format!(
                "{focus}  DisplayRotation\n    \
                 mRotation={rotation} mDeferredRotationPauseCount=0\n"
            ),
            String::new(),
        ),
    };
    let keyguard = |is_up| format!("    mShowingLockscreen={is_up} mDreamingLockscreen={is_up}\n");
    let (in_policy, in_displays) = match android.api {
        ..=28 => (keyguard(android.keyguard), in_displays),
        _ => (String::new(), in_displays + &keyguard(android.keyguard)),
    };
    let policy = format!(
        "WINDOW MANAGER POLICY STATE (dumpsys window policy)\n    mAwake={0} mScreenOnFully={0}\n{in_policy}",
        android.awake
    );
    // A frozen copy of the state at that time, which comes before all that is current.
    let last_anr = android.last_anr.map_or(
        "  <no ANR has occurred since boot>\n".to_owned(),
        |(turns, was_up)| {
            format!("Last ANR continued\n    mRotation={turns}\n{}", keyguard(was_up))
        },
    );
    let last_anr = format!("WINDOW MANAGER LAST ANR (dumpsys window lastanr)\n{last_anr}");
    let toast =
        if android.display.shows_toast() { "  Window #2 Window{7c1d9e u0 Toast}:\n" } else { "" };
    let displays = format!(
        "WINDOW MANAGER DISPLAY CONTENTS (dumpsys window displays)\n  Display: mDisplayId=0\n    \
         init={WIDTH}x{HEIGHT} {}dpi cur={width}x{height} app={width}x{height}\n  \
         overrideConfig={}\n{in_displays}",
        DENSITY,
        configuration(android, rotation),
    );
    let windows = format!(
        "WINDOW MANAGER WINDOWS (dumpsys window windows)\n  \
         Window #0 Window{{4baa04 u0 StatusBar}}:\n    mLastReportedConfiguration={}\n  \
         Window #1 {window}:\n    mDisplayId=0\n{toast}\n{in_windows}",
        configuration(android, 0),
    );
    Some(Reply::data(match arguments {
        [] => [last_anr, policy, displays, windows].join("\n"),
        ["policy"] => policy,
        ["displays"] => displays,
        ["windows"] => windows,
        _ => return None,
    }))
}

pub(super) fn display(android: &Android) -> Reply {
    let (width, height) = android.screen_size();
    Reply::line(format!(
        "DISPLAY MANAGER (dumpsys display)\n  \
         mViewports=[DisplayViewport{{type=INTERNAL, valid=true, displayId=0, orientation={}, \
         logicalFrame=Rect(0, 0 - {width}, {height}), deviceWidth={width}, \
         deviceHeight={height}}}]",
        android.display.rotation()
    ))
}
