//! What each format calls the parts of a record.

/// Names of fields in lower case, the best first.
type Names = &'static [&'static str];

pub struct Schema {
    pub format: &'static str,
    /// A file ending that marks this format as a bibliography.
    pub ending: &'static str,
    pub is_latex: bool,
    /// Whether "Stone AB" is a person.
    pub has_initials_last: bool,
    pub title: Names,
    pub subtitle: Names,
    pub authors: Names,
    pub organisations: Names,
    /// They stand in for the authors of a work that has none.
    pub editors: Names,
    pub year: Names,
    pub venue: Names,
    pub volume: Names,
    /// The first page, a range or an article's number.
    pub pages: Names,
    pub last_page: Names,
    pub doi: Names,
    /// Fields that may hold a web address or an arXiv ID.
    pub links: Names,
    pub summary: Names,
    /// Fields that mark a retracted work.
    pub kind: Names,
}

const NO_FIELDS: Schema = Schema {
    format: "",
    ending: "",
    is_latex: false,
    has_initials_last: false,
    title: &[],
    subtitle: &[],
    authors: &[],
    organisations: &[],
    editors: &[],
    year: &[],
    venue: &[],
    volume: &[],
    pages: &[],
    last_page: &[],
    doi: &[],
    links: &[],
    summary: &[],
    kind: &[],
};

pub static BIBTEX: Schema = Schema {
    format: "BibTeX",
    ending: "bib",
    is_latex: true,
    title: &["title"],
    subtitle: &["subtitle"],
    authors: &["author"],
    editors: &["editor"],
    year: &["year", "date"],
    venue: &["journal", "journaltitle", "booktitle", "institution", "school", "publisher", "howpublished"],
    volume: &["volume"],
    pages: &["pages", "eid", "article-number", "art_number"],
    doi: &["doi"],
    links: &["eprint", "arxivid", "url", "journal", "howpublished"],
    summary: &["abstract"],
    kind: &["type", "document_type"],
    ..NO_FIELDS
};

pub static RIS: Schema = Schema {
    format: "RIS",
    ending: "ris",
    title: &["ti", "t1", "ct", "bt"],
    authors: &["au", "a1"],
    editors: &["ed", "a2", "a3"],
    year: &["py", "y1", "da"],
    venue: &["jf", "t2", "jo", "ja", "j2", "bt", "pb"],
    volume: &["vl"],
    pages: &["sp", "c7"],
    last_page: &["ep"],
    doi: &["do"],
    links: &["ur", "m3", "l3", "jo"],
    summary: &["ab", "n2"],
    kind: &["m3"],
    ..NO_FIELDS
};

pub static MEDLINE: Schema = Schema {
    format: "PubMed",
    ending: "nbib",
    has_initials_last: true,
    title: &["ti", "bti", "tt"],
    authors: &["fau", "au"],
    organisations: &["cn"],
    editors: &["fed", "ed"],
    year: &["dp", "dep"],
    venue: &["jt", "ta", "bti", "pb"],
    volume: &["vi"],
    pages: &["pg"],
    doi: &["lid", "aid"],
    links: &["lid"],
    summary: &["ab", "oab"],
    kind: &["pt"],
    ..NO_FIELDS
};

pub static WEB_OF_SCIENCE: Schema = Schema {
    format: "Web of Science",
    ending: "ciw",
    title: &["ti"],
    authors: &["af", "au", "bf", "ba"],
    organisations: &["ca", "gp"],
    editors: &["be"],
    year: &["py", "ey", "ea"],
    venue: &["so", "ct", "pu"],
    volume: &["vl"],
    pages: &["bp", "ar"],
    last_page: &["ep"],
    doi: &["di"],
    summary: &["ab"],
    kind: &["dt"],
    ..NO_FIELDS
};

pub static ENDNOTE_TAGGED: Schema = Schema {
    format: "EndNote",
    ending: "enw",
    title: &["t"],
    authors: &["a"],
    editors: &["e"],
    year: &["d", "8"],
    venue: &["j", "b", "i"],
    volume: &["v"],
    pages: &["p"],
    doi: &["r"],
    links: &["u", "=", "j"],
    summary: &["x"],
    kind: &["9"],
    ..NO_FIELDS
};

pub static ADS_TAGGED: Schema = Schema {
    format: "ADS",
    ending: "enw",
    title: &["t"],
    authors: &["a"],
    year: &["d"],
    venue: &["j"],
    volume: &["v"],
    pages: &["p"],
    last_page: &["l"],
    doi: &["y"],
    links: &["y", "j"],
    summary: &["b"],
    ..NO_FIELDS
};

pub static ENDNOTE_XML: Schema = Schema {
    format: "EndNote",
    ending: "xml",
    title: &["title"],
    authors: &["authors"],
    editors: &["secondary-authors"],
    year: &["year", "pub-dates"],
    venue: &["secondary-title", "full-title", "publisher"],
    volume: &["volume"],
    pages: &["pages"],
    doi: &["electronic-resource-num"],
    links: &["url", "secondary-title"],
    summary: &["abstract"],
    kind: &["work-type"],
    ..NO_FIELDS
};

pub static CSL: Schema = Schema {
    format: "CSL-JSON",
    ending: "json",
    title: &["title"],
    subtitle: &["subtitle"],
    authors: &["author"],
    editors: &["editor"],
    year: &["issued"],
    venue: &["container-title", "event-title", "publisher"],
    volume: &["volume"],
    pages: &["page", "page-first"],
    doi: &["doi"],
    links: &["url", "number"],
    summary: &["abstract"],
    ..NO_FIELDS
};

/// The headings of Scopus, and of the tables that Web of Science, PubMed and Zotero export.
pub static SPREADSHEET: Schema = Schema {
    format: "CSV",
    ending: "csv",
    has_initials_last: true,
    title: &["title", "article title", "document title"],
    authors: &["author full names", "authors", "author"],
    organisations: &["group authors"],
    editors: &["editors", "editor"],
    year: &["year", "publication year"],
    venue: &["source title", "publication title", "journal/book", "journal", "publisher"],
    volume: &["volume"],
    pages: &["page start", "start page", "pages", "art. no.", "article number"],
    last_page: &["page end", "end page"],
    doi: &["doi"],
    links: &["url"],
    summary: &["abstract"],
    kind: &["document type"],
    ..NO_FIELDS
};
