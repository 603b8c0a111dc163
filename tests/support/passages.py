"""Invented passages, each with claims that say the same in other ways and claims that change a quantity."""

PASSAGES = [
    (
        "The heater drew 2.5 kW for 40 min at 1,150 K.",
        [
            "It drew 2.5 kilowatts for 40 minutes.",
            "It ran at 1150 kelvin.",
            r"It drew $2.5\,\mathrm{kW}$.",
            "A 2.5-kW heater ran.",
        ],
        [
            "It drew 2.5 MW.",
            "It drew 25 kW.",
            "It ran for 40 s.",
            "It ran for 40 hours.",
            "It ran at 150 K.",
            "It ran at 1,150 °C.",
        ],
    ),
    (
        "The layer is 250 nm thick and absorbs 3.2 × 10⁻⁴ of the light.",
        [
            "It is 250 nanometres thick.",
            r"It absorbs $3.2 \times 10^{-4}$.",
            "It absorbs 3.2E-04.",
            "It absorbs 0.00032.",
            "It is 250nm thick.",
        ],
        [
            "It is 250 mm thick.",
            "It is 250 µm thick.",
            r"It absorbs $3.2 \times 10^{4}$.",
            "It absorbs 3.2.",
            "It absorbs 10⁻⁴.",
            "It absorbs 3.2 × 10⁻⁴%.",
        ],
    ),
    (
        "The conductivity was 0.62 ± 0.04 W/(m·K) between 280 and 340 K.",
        [
            "It was 0.62 W m⁻¹ K⁻¹.",
            "It was 0.62 +/- 0.04 W/(m K).",
            r"It was $0.62 \pm 0.04$ W/(m K).",
            "It held over 280–340 K.",
            "It held at 280 K.",
        ],
        [
            "It was 0.62 ± 0.01 W/(m·K).",
            "It was 0.62 W/(m²·K).",
            "It was 0.04 ± 0.62 W/(m·K).",
            "It held at 280 °C.",
            "It was 0.6 W/(m·K).",
        ],
    ),
    (
        "Glass of 1.4 W/mK lost 40 Wm−2 at 25 oC through 0.5 microns.",
        ["It conducts 1.4 W/(m K).", "It lost 40 watts per square metre.", "It was at 25 °C.", "It is 500 nm thick."],
        ["It conducts 1.4 W/m.", "It lost 40 W.", "It was at 25 K.", "It is 0.5 nm thick."],
    ),
    (
        "The panel cooled to −12 °C, and the bias fell from 8% to 3%.",
        [
            "It cooled to minus 12 °C.",
            "It cooled to -12 degrees Celsius.",
            r"It cooled to $-12\,^\circ\mathrm{C}$.",
            "The bias fell to three per cent.",
        ],
        [
            "It cooled to 12 °C.",
            "It cooled to +12 °C.",
            "It cooled to −12 °F.",
            "The bias fell by 5%.",
            "The bias fell to 3‰.",
            "The bias fell to -3%.",
        ],
    ),
    (
        "Twenty-five samples were measured, and two thirds of them were twice as bright.",
        ["They measured 25 samples.", "Of these, 2/3 were brighter.", "Some were 2 times as bright."],
        [
            "They measured 20 samples.",
            "Three quarters were brighter.",
            "Half of them were brighter.",
            "Some were ten times as bright.",
            "Some were brighter by an order of magnitude.",
            "The brightness tripled.",
            "Some were a quarter dimmer.",
            "Some were one-and-a-half times brighter.",
            "Some were hundreds of times brighter.",
        ],
    ),
    (
        "The S8 quadrature and the H2O bands of Fig. 4 were used in a 3D furnace.",
        [
            "A three-dimensional furnace was solved with S8 and H₂O bands.",
            "The furnace is 3D.",
            r"The bands of $\mathrm{H_2O}$ were used.",
        ],
        [
            "The error was 8%.",
            "The furnace is 3 m long.",
            "The flux was 4 W.",
            "The flux was ９ W.",
            "The flux was ٩ W.",
            "The share was ½.",
            "It took a thousand seconds.",
            "The share was .75.",
            "The emissivity was zero point nine.",
        ],
    ),
    (
        "The risk rose (OR 1.84, 95% CI 1.20-2.81; p < 0.001) in 1 204 patients.",
        [
            "The odds ratio was 1.84 (95% CI 1.20 to 2.81).",
            "It was significant, with p<0.001.",
            "There were 1,204 patients.",
            "The lower end was 1.2.",
        ],
        [
            "The odds ratio was 1.48.",
            "The upper end was -2.81.",
            "It was significant, with p < 0.0001.",
            "There were 1,240 patients.",
            "The risk rose by 84%.",
        ],
    ),
]
