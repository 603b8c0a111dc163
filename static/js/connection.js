// On the Setup page, nothing that was meant for one model or provider stays in the form for another.
const form = document.getElementById("connect");
const providerOf = (model) => model.trim().split("/")[0];
const OF_MODEL = ["price", "context", "output"];
const OF_PROVIDER = ["url", "key", "headers"];

// The model that the other fields were filled in for.
let filledFor = form?.elements.model.value;

function follow() {
  const { model, shown } = form.elements;
  if (filledFor && model.value.trim() !== filledFor.trim()) {
    const isOtherProvider = providerOf(model.value) !== providerOf(filledFor);
    // What was typed for a model that is not connected yet outlives a corrected name.
    const wasShown = (name) => form.elements[name].value === form.elements[name].defaultValue;
    const stale = isOtherProvider ? [...OF_MODEL, ...OF_PROVIDER] : OF_MODEL.filter(wasShown);
    for (const name of stale) form.elements[name].value = "";
    if (isOtherProvider) {
      shown.value = "";
      form.elements.key.placeholder = "";
    }
  }
  filledFor = model.value;
}

form?.elements.model.addEventListener("change", follow);
// Leaving the field is not the only way on: a password manager or a script may fill the next one directly.
form?.addEventListener("focusin", ({ target }) => target.name !== "model" && follow());
form?.addEventListener("submit", follow);
form?.addEventListener("click", ({ target }) => {
  const offer = target.closest("button[data-model]");
  if (!offer) return;
  form.elements.model.value = offer.dataset.model;
  follow();
});
