//! Structured messages for errors and diagnostics: text with references to parameters.
//!
//! Each interface (Rust, the command line, Python) formats the references with its own parameter names.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};
use std::ops::{Deref, Range};

/// A setting that a message can refer to. It does not implement `Display`, since its spelling depends on the interface:
/// see [`Message::worded`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is named after its setting")]
pub enum Parameter {
    Balance,
    Certificate,
    Columns,
    Connect,
    Connected,
    Effort,
    Exact,
    Fixed,
    Format,
    Fusion,
    #[doc(hidden)]
    Gap,
    Header,
    #[doc(hidden)]
    Init,
    K,
    Kernel,
    Kind,
    #[doc(hidden)]
    MaxSize,
    Memory,
    Metric,
    MinSize,
    Neighbours,
    Objective,
    Radius,
    Resolution,
    Shared,
    Targets,
    #[doc(hidden)]
    Threads,
    TimeLimit,
    Truth,
    TruthColumn,
    VertexWeights,
    Width,
}

/// A reference to a parameter in a message, with an optional value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// The parameter.
    pub parameter: Parameter,
    /// The value, in the syntax of the command line.
    pub value: Option<String>,
}

/// A function that formats a parameter reference for one interface, for example as `--effort strong` or
/// `effort="strong"`.
pub type Wording = fn(&Mention) -> String;

impl Parameter {
    /// The parameter's name in snake case.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A reference to this parameter with `value`.
    #[doc(hidden)]
    pub fn with_value(self, value: impl Display) -> Mention {
        Mention { parameter: self, value: Some(value.to_string()) }
    }
}

impl Mention {
    /// Formats the reference for the Rust interface, as `` `name` `` or `` `name: value` ``.
    pub fn in_rust(&self) -> String {
        let name = self.parameter.name();
        match &self.value {
            Some(value) => format!("`{name}: {value}`"),
            None => format!("`{name}`"),
        }
    }
}

/// The severity level of a diagnostic message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The message describes how the input was read, how the graph was built or how k was chosen.
    Info,
    /// The message reports a condition that may make the result differ from what the user expects.
    #[default]
    Warning,
}

/// A one-sentence message. It dereferences to a `str` in which parameters are formatted by [`Mention::in_rust`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// The text, with the parameter references formatted for Rust.
    text: String,
    /// The parameter references in ascending order, each with its byte range in `text`.
    mentions: Vec<(Range<usize>, Mention)>,
    /// The severity level, if the message is used as a diagnostic.
    severity: Severity,
}

impl Message {
    /// The severity level. It is meaningful for a diagnostic, such as a note of a solution.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// This message with the given `severity`.
    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// The parameter references, in the order in which they occur in the text.
    pub fn mentions(&self) -> impl Iterator<Item = &Mention> {
        self.mentions.iter().map(|(_, mention)| mention)
    }

    /// The text, with each parameter reference formatted by `wording`.
    ///
    /// ```
    /// let graph = tightcut::graph::gallery::cycle(9);
    /// let settings = tightcut::Settings { objective: tightcut::Objective::EdgeCut, ..tightcut::Settings::new(2) };
    /// let message = tightcut::solve(&graph, &settings).unwrap_err().message();
    /// assert!(message.worded(|mention| mention.parameter.name().to_uppercase()).contains("add BALANCE"));
    /// ```
    pub fn worded(&self, wording: Wording) -> String {
        let mut text = self.text.clone();
        // In reverse order, so that a replacement does not shift the remaining ranges.
        for (range, mention) in self.mentions.iter().rev() {
            text.replace_range(range.clone(), &wording(mention));
        }
        text
    }

    /// Appends the text and the parameter references of `other`.
    fn append(&mut self, other: Self) {
        let offset = self.text.len();
        for (range, mention) in other.mentions {
            self.mentions.push((offset + range.start..offset + range.end, mention));
        }
        self.text.push_str(&other.text);
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl std::borrow::Borrow<str> for Message {
    fn borrow(&self) -> &str {
        self
    }
}

impl Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self)
    }
}

/// The output buffer of [`message!`](crate::message!).
#[derive(Default)]
pub struct MessageBuilder {
    /// The message so far. The format string and its arguments both append to it through shared references.
    message: RefCell<Message>,
}

impl Write for &MessageBuilder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.message.borrow_mut().text.write_str(text)
    }
}

impl MessageBuilder {
    /// Wraps `argument` for `format_args!`. Formatting the wrapper writes nothing to the formatter, and instead appends
    /// `argument` with its parameter references to this builder.
    pub fn wrap_argument(&self, argument: &impl MessageArgument) -> impl Display {
        fmt::from_fn(move |_| {
            self.message.borrow_mut().append(argument.to_message());
            Ok(())
        })
    }

    pub fn into_message(self) -> Message {
        self.message.into_inner()
    }
}

/// A positional argument of [`message!`](crate::message!).
pub trait MessageArgument {
    fn to_message(&self) -> Message;
}

impl<T: Display> MessageArgument for T {
    fn to_message(&self) -> Message {
        self.to_string().into()
    }
}

impl MessageArgument for Mention {
    fn to_message(&self) -> Message {
        let text = self.in_rust();
        Message { mentions: vec![(0..text.len(), self.clone())], text, ..Message::default() }
    }
}

impl MessageArgument for Parameter {
    fn to_message(&self) -> Message {
        Mention { parameter: *self, value: None }.to_message()
    }
}

/// A message as an argument of another. Unlike its `Display` output, this preserves its parameter references.
pub struct Nested<'a>(pub &'a Message);

impl MessageArgument for Nested<'_> {
    fn to_message(&self) -> Message {
        self.0.clone()
    }
}

/// Builds a [`Message`] like `format!`. A positional argument may also be a [`Parameter`], a [`Mention`] or a
/// [`Nested`] message.
#[macro_export]
macro_rules! message {
    ($format:literal $(, $argument:expr)* $(,)?) => {{
        let builder = $crate::message::MessageBuilder::default();
        let _ = std::fmt::Write::write_fmt(
            &mut &builder,
            format_args!($format $(, builder.wrap_argument(&$argument))*),
        );
        builder.into_message()
    }};
}
