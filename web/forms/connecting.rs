//! The Setup page's form, whose refusals name the field at fault.

use axum::{
    Extension,
    extract::State,
    response::{IntoResponse, Redirect, Response},
};

use crate::{
    lab::{Lab, Refusal},
    model::{self, Failure},
    settings::{Connection, Field},
    web::{errors::FieldAtFault, fields::Fields},
};

pub async fn connect(State(lab): State<Lab>, form: Fields) -> Response {
    let (settings, is_main) = (lab.settings(), !form.has("other"));
    let shown = form.sent("shown").or(model::chosen(&settings)).unwrap_or_default();
    match lab.connect_model(Connection::from_fields(|field| form.sent(field.name())), shown, is_main).await {
        Ok(()) => Redirect::to(if is_main { "/" } else { "/setup" }).into_response(),
        Err(failure) => {
            let field = failure.field.map(|field| Extension(FieldAtFault(field.name())));
            (field, Refusal::Invalid(in_the_forms_words(&failure))).into_response()
        }
    }
}

pub async fn forget(State(lab): State<Lab>, form: Fields) -> Redirect {
    lab.forget_model(form.text("model")).await;
    Redirect::to("/setup")
}

/// A failure names settings as the environment does.
fn in_the_forms_words(failure: &Failure) -> String {
    let mut message = failure.message.clone();
    // The model's own name is the start of all the others.
    for field in Field::ALL.iter().filter(|field| **field != Field::Model) {
        message = message.replace(&format!("WARRANT_{}", field.setting()), &format!("“{}”", field.label()));
    }
    match failure.field {
        Some(field) => format!("{}: {message}.", field.label()),
        None => message,
    }
}
