// What this browser has seen of each project. Where storage is forbidden, nothing is remembered.
const key = (project) => `warrant-seen:${project}`;

// `{ row, stages }` as the overview last showed them, or null.
export function lastSeen(project) {
  try {
    return JSON.parse(localStorage.getItem(key(project)));
  } catch {
    return null;
  }
}

export function remember(project, seen) {
  try {
    localStorage.setItem(key(project), JSON.stringify(seen));
  } catch {
    // The next visit is then taken for the first.
  }
}
