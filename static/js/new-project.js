// The form for a new project: sliders tied to exact numbers, presets, and the cost estimate.
import { hold } from "./forms.js";

const form = document.getElementById("create");

function settle(changed) {
  const { min_stages: min, max_stages: max } = form.elements;
  if (changed && Number(min.value) > Number(max.value)) (changed === min ? max : min).value = changed.value;
  for (const slider of form.querySelectorAll("[data-sets]")) slider.value = form.elements[slider.dataset.sets].value;
  const range = (perStage, style) => {
    const format = new Intl.NumberFormat("en", { maximumSignificantDigits: 2, ...style }).format;
    return `${format(min.value * perStage)} to ${format(max.value * perStage)}`;
  };
  const { stageTokens, stageUsd } = form.dataset;
  const money = stageUsd && `, or ${range(stageUsd, { style: "currency", currency: "USD" })} at this model’s price`;
  const tokens = range(stageTokens, { notation: "compact" });
  document.getElementById("estimate").textContent = `Roughly ${tokens} tokens${money}. The run wraps up before it reaches a cap.`;
}

if (form) {
  form.addEventListener("input", ({ target }) => {
    const exact = form.elements[target.dataset.sets];
    if (exact) exact.value = target.value;
    // A number still being typed must not drag the other one along.
    settle(exact);
  });
  form.addEventListener("change", ({ target }) => target.name.endsWith("_stages") && settle(target));
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.preset) return;
    hold(form);
    [form.elements.min_stages.value, form.elements.max_stages.value] = target.dataset.preset.split(" ");
    settle();
  });
  settle();
}
