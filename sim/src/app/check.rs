//! Checks that every name in an app file means something, so that mistakes show when it is loaded.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::actions::{ACTIONS, SYSTEM_ACTIONS};
use super::facts::FACTS;
use super::format::{AppFile, Control, Defect, Kind, Screen, View};
use super::functions::FUNCTIONS;
use super::intent::GETTERS;
use super::syntax::{Expr, Script, Statement};
use super::value::{Value, Vars};
use crate::ui::theme;

const FORMAT: u32 = 1;
const MAX_VIEW_DEPTH: usize = 12;
const RESERVED: [&str; 10] =
    ["item", "index", "restored", "bug", "device", "true", "false", "null", "if", "else"];

type Checked = Result<(), String>;

pub(super) fn check(file: &AppFile) -> Checked {
    ensure(file.format == FORMAT, || {
        format!("format {} is not known; this version reads {FORMAT}", file.format)
    })?;
    ensure(is_dotted_name(&file.package) && file.package.contains('.'), || {
        format!("`{}` is no package name; write one such as org.example.notes", file.package)
    })?;
    for permission in &file.permissions {
        ensure(is_dotted_name(permission), || format!("`{permission}` is no permission name"))?;
    }
    let app = Context { file, screen: None, in_row: false };
    app.strings()?;
    if let Some(color) = &file.color {
        ensure(theme::parse_color(color).is_some(), || {
            format!("color `{color}` is not of the form #RRGGBB")
        })?;
    }
    file.icon.iter().try_for_each(|icon| known("icon", icon, theme::icon_names()))?;
    file.launcher.iter().try_for_each(|screen| known("screen", screen, file.screens.keys()))?;
    app.variables(&[&file.disk, &file.process])?;
    file.functions
        .values()
        .chain([&file.on_start, &file.on_change])
        .try_for_each(|script| app.script(script))?;
    for (name, screen) in &file.screens {
        let context = Context { screen: Some(screen), ..app };
        identifier(name)
            .and_then(|()| context.screen(screen))
            .map_err(|error| format!("screen `{name}`: {error}"))?;
    }
    let mut ids = BTreeSet::new();
    for defect in &file.defects {
        ensure(ids.insert(&defect.id), || "is declared twice".into())
            .and_then(|()| app.defect(defect))
            .map_err(|error| format!("defect `{}`: {error}", defect.id))?;
    }
    Ok(())
}

fn ensure(condition: bool, problem: impl FnOnce() -> String) -> Checked {
    if condition { Ok(()) } else { Err(problem()) }
}

fn is_dotted_name(name: &str) -> bool {
    name.split('.').all(|part| identifier(part).is_ok())
}

fn identifier(name: &str) -> Checked {
    let valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure(valid, || {
        format!("`{name}` must be a letter followed by letters, digits and underscores")
    })
}

fn known<S: AsRef<str>>(what: &str, name: &str, names: impl Iterator<Item = S> + Clone) -> Checked {
    ensure(names.clone().any(|known| known.as_ref() == name), || {
        let scored = names.map(|known| {
            (
                strsim::damerau_levenshtein(&name.to_lowercase(), &known.as_ref().to_lowercase()),
                known,
            )
        });
        match scored.min_by_key(|(distance, _)| *distance).filter(|(distance, _)| *distance <= 2) {
            Some((_, nearest)) => {
                format!("unknown {what} `{name}`; did you mean `{}`?", nearest.as_ref())
            }
            None => format!("unknown {what} `{name}`"),
        }
    })
}

fn arity(name: &str, allowed: &RangeInclusive<usize>, given: usize) -> Checked {
    ensure(allowed.contains(&given), || match (allowed.start(), allowed.end()) {
        (least, most) if least == most => format!("`{name}` takes {least} arguments, not {given}"),
        (least, most) => format!("`{name}` takes {least} to {most} arguments, not {given}"),
    })
}

fn literal(expr: Option<&Expr>) -> Option<&str> {
    match expr {
        Some(Expr::Literal(Value::Text(text))) => Some(text),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Context<'a> {
    file: &'a AppFile,
    screen: Option<&'a Screen>,
    in_row: bool,
}

impl Context<'_> {
    fn strings(&self) -> Checked {
        ensure(self.file.strings.contains_key("en"), || "[strings.en] is missing".into())?;
        self.string("app_name").map_err(|_| "the string `app_name` is missing".to_owned())?;
        self.file.untranslatable.keys().try_for_each(|name| identifier(name))?;
        self.translations(&self.file.strings)
    }

    fn translations(&self, strings: &super::format::Strings) -> Checked {
        for (tag, strings) in strings {
            let (language, region) = tag.split_once('-').unwrap_or((tag, "US"));
            let valid =
                language.len() == 2 && language.bytes().all(|byte| byte.is_ascii_lowercase());
            ensure(
                valid && region.len() == 2 && region.bytes().all(|byte| byte.is_ascii_uppercase()),
                || format!("`{tag}` is no language tag; write one such as de or zh-CN"),
            )?;
            for name in strings.keys() {
                identifier(name)
                    .and(self.string(name))
                    .map_err(|error| format!("strings.{tag}: {error}"))?;
            }
        }
        Ok(())
    }

    fn string(&self, name: &str) -> Checked {
        let tables = self.file.strings.get("en").into_iter().chain([&self.file.untranslatable]);
        if tables.clone().any(|table| table.contains_key(name)) {
            return Ok(());
        }
        known("string", name, tables.flat_map(|table| table.keys()))
    }

    fn variables(&self, scopes: &[&Vars]) -> Checked {
        let mut seen = BTreeSet::new();
        for (name, value) in scopes.iter().copied().flatten() {
            identifier(name)?;
            ensure(!RESERVED.contains(&name.as_str()), || {
                format!("`{name}` is reserved and cannot be a variable")
            })?;
            ensure(seen.insert(name), || format!("variable `{name}` is declared twice"))?;
            ensure(value.fits(), || {
                format!("variable `{name}` is too large or too deeply nested")
            })?;
            self.value(value)?;
        }
        Ok(())
    }

    fn value(&self, value: &Value) -> Checked {
        match value {
            Value::Resource(name) => self.string(name),
            Value::Record(fields) => fields.values().try_for_each(|field| self.value(field)),
            _ => value.items().iter().try_for_each(|item| self.value(item)),
        }
    }

    fn defect(&self, defect: &Defect) -> Checked {
        identifier(&defect.id)?;
        known("screen", &defect.screen, self.file.screens.keys())?;
        for path in defect.scope.keys() {
            let screen = path
                .split_once('.')
                .and_then(|(screen, name)| Some((self.file.screens.get(screen)?, name)));
            ensure(screen.is_some_and(|(screen, name)| screen.declares(name)), || {
                format!("`{path}` in `scope` names no SCREEN.VARIABLE")
            })?;
        }
        defect.untranslated.iter().try_for_each(|name| self.string(name))?;
        self.translations(&defect.strings)
    }

    fn screen(&self, screen: &Screen) -> Checked {
        let filter = screen.intent_actions.iter().chain(&screen.intent_categories);
        for name in screen.class.iter().chain(filter).chain(&screen.permission) {
            ensure(is_dotted_name(&name.trim_start_matches('.').replace('$', "_")), || {
                format!("`{name}` is no valid name")
            })?;
        }
        self.variables(&[
            &self.file.disk,
            &self.file.process,
            &screen.field,
            &screen.retained,
            &screen.saved,
        ])?;
        let handlers = [&screen.on_create, &screen.on_resume, &screen.on_change];
        screen
            .functions
            .values()
            .chain(handlers)
            .chain(&screen.on_back)
            .try_for_each(|script| self.script(script))?;
        screen.title.iter().chain(&screen.background).try_for_each(|expr| self.expr(expr))?;
        let mut controls: Vec<&Control> =
            screen.actions.iter().chain(&screen.menu).chain(&screen.fab).collect();
        if let Some(tabs) = &screen.tabs {
            self.place(&tabs.bind)?;
            controls.extend(&tabs.items);
        }
        if let Some(snackbar) = &screen.snackbar {
            self.expr(&snackbar.when).and(self.expr(&snackbar.text))?;
            controls.extend(&snackbar.action);
        }
        for dialog in screen.dialogs.values() {
            dialog.message.iter().chain([&dialog.title]).try_for_each(|expr| self.expr(expr))?;
            controls.extend(dialog.confirm.iter().chain(&dialog.cancel));
        }
        for control in controls {
            control
                .when
                .iter()
                .chain(&control.icon)
                .chain([&control.label])
                .try_for_each(|expr| self.expr(expr))?;
            literal(control.icon.as_ref())
                .map_or(Ok(()), |icon| known("icon", icon, theme::icon_names()))?;
            self.script(&control.tap)?;
        }
        screen.all_views().try_for_each(|view| self.view(view, 1))
    }

    fn view(&self, view: &View, depth: usize) -> Checked {
        ensure(depth <= MAX_VIEW_DEPTH, || {
            format!("views are nested more than {MAX_VIEW_DEPTH} deep")
        })?;
        let [kind] = view.kinds().collect::<Vec<_>>()[..] else {
            return Err("a view needs exactly one of text, button, icon_button, tile, input, switch, checkbox, radio, \
                image, progress, space, column, row, stack and card"
                .into());
        };
        let (input, tile) = (matches!(kind, Kind::Input(_)), matches!(kind, Kind::Tile(_)));
        let toggle = matches!(kind, Kind::Switch(_) | Kind::Checkbox(_) | Kind::Radio(_));
        let stateful = view.bind.is_some() || view.checked.is_some();
        for (broken, rule) in [
            (input && view.bind.is_none(), "an input needs `bind`"),
            (toggle && !stateful, "a switch, checkbox or radio needs `bind` or `checked`"),
            (
                stateful && !(input || toggle || tile),
                "`bind` and `checked` are for inputs, toggles and tiles",
            ),
            (
                !input
                    && (view.input_type.is_some()
                        || view.on_edit.is_some()
                        || view.on_enter.is_some()),
                "`type`, `on_edit` and `on_enter` are for inputs",
            ),
            (
                !tile && (view.subtitle.is_some() || view.trailing.is_some()),
                "`subtitle` and `trailing` are for tiles",
            ),
            (
                matches!(kind, Kind::Radio(_)) != view.value.is_some(),
                "`value` is for a radio, which needs it",
            ),
            (
                matches!(kind, Kind::IconButton(_)) && view.icon.is_none(),
                "an icon_button needs `icon`",
            ),
        ] {
            ensure(!broken, || rule.into())?;
        }
        let picture = if let Kind::Image(icon) = kind { Some(icon) } else { view.icon.as_ref() };
        literal(picture).map_or(Ok(()), |icon| known("icon", icon, theme::icon_names()))?;
        for color in
            [&view.color, &view.background].into_iter().filter_map(|color| literal(color.as_ref()))
        {
            theme::parse_color(color)
                .map_or_else(|| known("colour", color, theme::color_names()), |_| Ok(()))?;
        }
        view.each.iter().try_for_each(|list| self.expr(list))?;
        let inner = Context { in_row: self.in_row || view.each.is_some(), ..*self };
        view.expressions().try_for_each(|expr| inner.expr(expr))?;
        view.bind.iter().try_for_each(|place| inner.place(place))?;
        [&view.tap, &view.long_tap, &view.swipe, &view.on_edit, &view.on_enter]
            .into_iter()
            .flatten()
            .try_for_each(|script| inner.script(script))?;
        view.children().iter().try_for_each(|child| inner.view(child, depth + 1))
    }

    fn place(&self, place: &Expr) -> Checked {
        ensure(place.root().is_some_and(|name| !RESERVED.contains(&name)), || {
            "only a variable or a part of one can be changed; for `item`, write LIST[index]".into()
        })?;
        self.expr(place)
    }

    fn script(&self, script: &Script) -> Checked {
        script.0.iter().try_for_each(|statement| match statement {
            Statement::Assign(place, value) => self.place(place).and(self.expr(value)),
            Statement::If(condition, then, otherwise) => {
                self.expr(condition).and(self.script(then)).and(self.script(otherwise))
            }
            Statement::Call { name, arguments, then, otherwise } => {
                let inner = Context { screen: self.screen.filter(|_| name != "work"), ..*self };
                let blocks: Vec<_> = then.iter().chain(otherwise).collect();
                self.call(name, arguments, blocks.len())?;
                blocks.into_iter().try_for_each(|block| inner.script(block))
            }
        })
    }

    fn call(&self, name: &str, arguments: &[Expr], blocks: usize) -> Checked {
        let functions = self
            .file
            .functions
            .keys()
            .chain(self.screen.iter().flat_map(|screen| screen.functions.keys()));
        let system = SYSTEM_ACTIONS.iter().filter(|_| self.file.package == crate::ui::SETTINGS);
        let actions = ACTIONS.iter().chain(system).cloned();
        let mut callable = functions.map(|name| (name.as_str(), 0..=0, 0)).chain(actions);
        known("action", name, callable.clone().map(|(name, ..)| name))?;
        if let Some((_, allowed, most_blocks)) = callable.find(|(known, ..)| *known == name) {
            arity(name, &allowed, arguments.len())?;
            ensure(blocks <= most_blocks, || {
                format!("`{name}` takes {most_blocks} blocks, not {blocks}")
            })?;
        }
        arguments.iter().try_for_each(|argument| self.expr(argument))?;
        match (name, literal(arguments.first())) {
            ("open" | "open_alone", Some(target)) => {
                known("screen", target, self.file.screens.keys())?;
                let Some(Expr::Record(fields)) = arguments.get(1) else { return Ok(()) };
                let declared = self.file.screens[target]
                    .variables()
                    .into_iter()
                    .flat_map(|(_, vars)| vars.keys());
                fields.iter().try_for_each(|(field, _)| {
                    known(&format!("variable of `{target}`"), field, declared.clone())
                })
            }
            ("show", Some(dialog)) => {
                known("dialog", dialog, self.screen.iter().flat_map(|screen| screen.dialogs.keys()))
            }
            ("request", Some(permission)) => known(
                "permission of this app",
                &super::permission_name(permission),
                self.file.permissions.iter(),
            ),
            _ => Ok(()),
        }
    }

    fn expr(&self, expr: &Expr) -> Checked {
        let all = |exprs: &[Expr]| exprs.iter().try_for_each(|expr| self.expr(expr));
        match expr {
            Expr::Literal(value) => self.value(value),
            Expr::Variable(name) if self.in_row && matches!(name.as_str(), "item" | "index") => {
                Ok(())
            }
            Expr::Variable(name) if self.screen.is_some() && name == "restored" => Ok(()),
            Expr::Variable(name) => {
                let own = self.screen.into_iter().flat_map(Screen::variables).map(|(_, vars)| vars);
                known(
                    "variable",
                    name,
                    own.chain([&self.file.disk, &self.file.process]).flat_map(Vars::keys),
                )
            }
            Expr::Bug(id) => known("defect", id, self.file.defects.iter().map(|defect| &defect.id)),
            Expr::Device(name) => known("device fact", name, FACTS.iter().map(|(name, _)| name)),
            Expr::Format(name, arguments) => self.string(name).and(all(arguments)),
            Expr::Call(name, arguments) => {
                known("function", name, FUNCTIONS.iter().map(|(name, ..)| name))?;
                if name == "extra" && arguments.len() > 1 {
                    let kind = literal(arguments.get(1)).ok_or("write an extra's type as text")?;
                    known("type of extra", kind, GETTERS.iter().map(|getter| getter.kind))?;
                }
                let mut matching = FUNCTIONS.iter().filter(|(known, ..)| known == name);
                matching
                    .try_for_each(|(_, allowed, _)| arity(name, allowed, arguments.len()))
                    .and(all(arguments))
            }
            Expr::List(items) => all(items),
            Expr::Record(fields) => fields.iter().try_for_each(|(_, value)| self.expr(value)),
            Expr::Index(parts) | Expr::Binary(_, parts) => all(&parts[..]),
            Expr::Not(inner) => self.expr(inner),
            Expr::Choice(parts) => all(&parts[..]),
        }
    }
}
