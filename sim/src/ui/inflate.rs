//! Turns the views of an app file into elements.

use super::element::{Element, Extent, Field, FieldKey, Gravity, Target, class};
use super::theme::Color;
use super::widgets::Look;
use crate::app::format::{Align, InputType, Kind, Style, View};
use crate::app::machine::{Machine, Outcome};
use crate::app::syntax::Expr;

/// What one view costs of a machine's budget, which so bounds the size of a screen.
const VIEW_COST: usize = 20;
const MAX_DP: u16 = 4000;

pub(super) struct Inflater<'a, 'm> {
    pub machine: &'a mut Machine<'m>,
    pub look: Look<'a>,
    pub focus: Option<FieldKey>,
    /// The field that has the focus, once it has been inflated.
    pub focused: Option<Field>,
}

impl Inflater<'_, '_> {
    pub fn id(&self, name: &str) -> String {
        if name.contains(':') {
            name.to_owned()
        } else {
            format!("{}:id/{name}", self.machine.app.package())
        }
    }

    pub fn optional(&mut self, expr: &Option<Expr>) -> Outcome<Option<String>> {
        Ok(expr
            .as_ref()
            .map(|expr| self.machine.text(expr))
            .transpose()?
            .filter(|text| !text.is_empty()))
    }

    pub fn color(&mut self, expr: &Option<Expr>) -> Outcome<Option<Color>> {
        Ok(self.optional(expr)?.and_then(|name| self.look.theme.color(&name)))
    }

    pub fn views(&mut self, views: &[View]) -> Outcome<Vec<Element>> {
        let mut elements = Vec::new();
        for view in views {
            let Some(list) = &view.each else {
                elements.extend(self.view(view)?);
                continue;
            };
            let (list, outer) = (self.machine.eval(list)?, self.machine.row.clone());
            for (index, item) in list.items().iter().enumerate() {
                self.machine.row = Some((item.clone(), index));
                elements.extend(self.view(view)?);
            }
            self.machine.row = outer;
        }
        Ok(elements)
    }

    fn view(&mut self, view: &View) -> Outcome<Option<Element>> {
        let Some(kind) = view.kinds().next() else { return Ok(None) };
        if !self.machine.holds(&view.when, true)? {
            return Ok(None);
        }
        self.machine.spend(VIEW_COST)?;
        let enabled = self.machine.holds(&view.enabled, true)?;
        let look = if enabled { self.look } else { self.look.disabled() };
        let mut element = self.widget(view, kind, look)?;
        let row = self.machine.row.clone();
        if let Some(script) = view.tap.as_ref().filter(|_| element.on_tap.is_none()) {
            element = element.tap(Target::Run(script.clone(), row.clone()));
        } else if element.on_tap.is_none() && matches!(kind, Kind::Button(_) | Kind::IconButton(_))
        {
            element = element.tap(Target::Nothing);
        }
        element.on_swipe = view.swipe.clone().map(|script| Target::Run(script, row.clone()));
        element.on_long_tap = view.long_tap.clone().map(|script| Target::Run(script, row));
        element.node.long_clickable |= view.long_tap.is_some();
        element.node.enabled = enabled;
        element.node.resource_id = view.id.as_ref().map(|id| self.id(id)).unwrap_or_default();
        element.node.description =
            self.optional(&view.description)?.unwrap_or(element.node.description);
        element.transparent = self.machine.holds(&view.transparent, false)?;
        if let Some(color) =
            self.color(&view.background)?.filter(|_| !matches!(kind, Kind::Tile(_)))
        {
            element = element.filled(color, look.dp(14));
        }
        Ok(Some(position(view, &look, element)))
    }

    fn widget(&mut self, view: &View, kind: Kind, look: Look) -> Outcome<Element> {
        let (color, lines) = (self.color(&view.color)?, view.lines.map(usize::from));
        let mut children = self.views(view.children())?;
        Ok(match kind {
            Kind::Text(text) => {
                let text = look.styled(
                    &self.machine.text(text)?,
                    view.style.unwrap_or(Style::Body),
                    color,
                );
                if let Some(lines) = lines { text.lines(lines) } else { text }
            }
            Kind::Button(label) => look.button(
                &self.machine.text(label)?,
                view.style.unwrap_or(Style::Filled),
                color,
                lines,
            ),
            Kind::IconButton(label) => {
                let icon = self.optional(&view.icon)?.unwrap_or_default();
                look.icon_button(
                    &icon,
                    &self.machine.text(label)?,
                    color.unwrap_or(look.theme.primary),
                )
            }
            Kind::Tile(title) => self.tile(view, title, look)?,
            Kind::Input(hint) => self.input(view, hint, look)?,
            Kind::Switch(label) => self.toggle(view, class::SWITCH, label, look)?,
            Kind::Checkbox(label) => self.toggle(view, class::CHECKBOX, label, look)?,
            Kind::Radio(label) => self.toggle(view, class::RADIO, label, look)?,
            Kind::Image(icon) => {
                let height = i32::from(view.height.unwrap_or(120).min(MAX_DP));
                let icon = look.icon(
                    &self.machine.text(icon)?,
                    (height / 2).min(96),
                    color.unwrap_or(look.theme.primary),
                );
                icon.wide().high(look.dp(height)).filled(look.theme.container, look.dp(16))
            }
            Kind::Progress(description) => {
                look.spinner().described(self.machine.text(description)?)
            }
            Kind::Space(dp) => Element::blank().sized(length(&look, dp), length(&look, dp)),
            Kind::Column => Element::column(children).spaced(look.dp(4)),
            Kind::Row => {
                let stretchy = children.iter_mut().filter(|child| child.width == Extent::Fill);
                stretchy.for_each(|child| child.weight = child.weight.max(1));
                Element::row(children).spaced(look.dp(8))
            }
            Kind::Stack => Element::frame(children),
            Kind::Card => {
                let card =
                    Element::column(children).spaced(look.dp(6)).padded(look.dp(14), look.dp(12));
                card.class(class::FRAME).filled(look.theme.surface, look.dp(16))
            }
        })
    }

    /// Whether a toggle is on, and what tapping it does.
    fn state(&mut self, view: &View) -> Outcome<(bool, Target)> {
        let (then, row) = (view.tap.clone().unwrap_or_default(), self.machine.row.clone());
        let Some(place) = view.bind.clone() else {
            return Ok((self.machine.holds(&view.checked, false)?, Target::Run(then, row)));
        };
        let current = self.machine.eval(&place)?;
        let own = view.value.as_ref().map(|value| self.machine.eval(value)).transpose()?;
        let checked = own.as_ref().map_or(current.is_true(), |own| *own == current);
        Ok((checked, Target::Set { place, value: own.unwrap_or((!checked).into()), then, row }))
    }

    fn toggle(
        &mut self,
        view: &View,
        role: &'static str,
        label: &Expr,
        look: Look,
    ) -> Outcome<Element> {
        let (checked, target) = self.state(view)?;
        Ok(look.toggle(role, &self.machine.text(label)?, checked).tap(target))
    }

    fn tile(&mut self, view: &View, title: &Expr, look: Look) -> Outcome<Element> {
        let is_preference = view.bind.is_some() || view.checked.is_some();
        let owner = if is_preference || self.machine.app.package() == super::SETTINGS {
            "android:id/"
        } else {
            ""
        };
        let [icon_id, title_id, summary_id, trailing_id] =
            ["icon", "title", "summary", "trailing"].map(|name| self.id(&format!("{owner}{name}")));
        let (color, background) = (self.color(&view.color)?, self.color(&view.background)?);
        let icon = self
            .optional(&view.icon)?
            .map(|icon| look.avatar(&icon, look.theme.primary, look.theme.container));
        let title = look
            .styled(&self.machine.text(title)?, view.style.unwrap_or(Style::Body), color)
            .id(title_id);
        let summary = self
            .optional(&view.subtitle)?
            .map(|text| look.styled(&text, Style::Caption, color).id(summary_id));
        let trailing =
            self.optional(&view.trailing)?.map(|text| look.styled(&text, Style::Caption, color));
        let middle = Element::column([title].into_iter().chain(summary)).weighted();
        let parts = icon.map(|icon| icon.id(icon_id)).into_iter().chain([middle]);
        let mut tile = Element::row(parts.chain(trailing.map(|text| text.id(trailing_id))))
            .spaced(look.dp(14));
        tile = tile.padded(background.map_or(0, |_| look.dp(12)), look.dp(4)).at_least(look.dp(52));
        (tile.fill, tile.radius) = (background, look.dp(14));
        if is_preference {
            let (checked, target) = self.state(view)?;
            tile.children
                .push(look.indicator(class::SWITCH, checked).id("android:id/switch_widget"));
            tile = tile.tap(target);
        }
        Ok(tile)
    }

    fn input(&mut self, view: &View, hint: &Expr, look: Look) -> Outcome<Element> {
        let Some(place) = view.bind.clone() else { return Ok(Element::blank()) };
        let row = self.machine.row.clone();
        let key = (std::ptr::from_ref(view).addr(), row.as_ref().map_or(0, |(_, index)| *index));
        let (kind, text) = (view.input_type.unwrap_or_default(), self.machine.text(&place)?);
        let password = kind == InputType::Password;
        let shown = if password { "•".repeat(text.chars().count()) } else { text.clone() };
        let max_lines = if kind == InputType::Multiline { 6 } else { 1 };
        let mut input =
            look.input(&self.machine.text(hint)?, &shown, max_lines, self.focus == Some(key));
        input.node.password = password;
        let on_edit = view.on_edit.clone().unwrap_or_default();
        let (on_enter, has_id) = (view.on_enter.clone().unwrap_or_default(), view.id.is_some());
        let field = Field { key, place, row, on_edit, on_enter, kind, text, has_id };
        if input.node.focused {
            self.focused = Some(field.clone());
        }
        Ok(input.tap(Target::Edit(field)))
    }
}

fn length(look: &Look, dp: u16) -> i32 {
    look.dp(dp.min(MAX_DP).into())
}

/// Applies the keys that size and place a view.
fn position(view: &View, look: &Look, mut element: Element) -> Element {
    let exact = |dp| Extent::Exact(length(look, dp));
    element.width = view.width.map_or(element.width, exact);
    element.height = view.height.map_or(element.height, exact);
    element.weight = view.weight.map_or(0, i32::from);
    element.top = length(look, view.top.unwrap_or(0));
    element.padding =
        view.padding.map_or(element.padding, |dp| (length(look, dp), length(look, dp)));
    element.gravity.0 = match (view.align, look.right_to_left()) {
        (None, _) => element.gravity.0,
        (Some(Align::Center), _) => Gravity::Center,
        (Some(Align::Start), _) | (Some(Align::Left), false) | (Some(Align::Right), true) => {
            Gravity::Start
        }
        _ => Gravity::End,
    };
    element
}
